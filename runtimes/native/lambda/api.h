/* api.h: the Lambda Runtime API, for one program. Its owner polls for it, on one thread at a time.
 */
#pragma once

#include <poll.h>

#include "native/wire.h"

enum { API_MAX_CLIENTS = 8, API_POLL_COUNT = API_MAX_CLIENTS + 1, API_LARGEST_POST = 64 * MIB };

struct api_invocation {
    const char *id, *arn, *trace_id;
    int64_t deadline; /* in milliseconds since 1970 */
    struct slice payload;
};

/* What the program has posted. All zeros is nothing yet. */
struct api_outcome {
    enum {
        API_PENDING,
        API_RESPONDED,
        API_FAILED,
        API_FAILED_TO_START,
        API_TOO_LARGE,
    } kind;
    struct buffer body;
    bool has_prelude; /* it is a stream that begins with an HTTP status and headers */
};

struct api_client {
    struct wire *wire; /* NULL in a free place */
    struct buffer body;
    bool is_too_large;
    bool is_asking; /* for the next invocation */
};

struct api {
    int listener;
    struct api_client clients[API_MAX_CLIENTS];
    const char *awaited_id; /* of the invocation that has been handed over and not answered */
    bool has_been_asked;
    struct api_outcome outcome; /* the owner takes it, and leaves zeros */
};

/* Listens on a free port of the loopback interface. The caller frees *ret_address. */
int api_open(struct api *api, char **ret_address, struct error *err);
void api_close(struct api *api);

/* Before and after a poll of API_POLL_COUNT entries. */
void api_fill_polls(const struct api *api, struct pollfd *polls);
void api_attend(struct api *api, const struct pollfd *polls);

bool api_is_asked(const struct api *api);

/* Answers the request for the next invocation, and borrows its id until there is an outcome. False
 * if the asker had gone. */
bool api_hand_over(struct api *api, const struct api_invocation *invocation);

void api_outcome_release(struct api_outcome *outcome);
