/* payload.h: the body and headers that a command sends to a function, at once or by the queue. */
#pragma once

#include "cli/session.h"

/* All zeros is empty. */
struct payload {
    char **headers; /* ends with NULL */
    size_t header_count;
    bool typed; /* one of them is Content-Type */
    struct buffer body;
};

/* -d and -H; and those that only mean something to the queue. */
extern const struct flag payload_flags[], queueing_flags[];

/* Reads the flags of both tables. The caller releases payload, even after a failure. */
int payload_read(const struct arguments *arguments, struct payload *payload, struct error *err);

void payload_add_header(struct payload *payload, const char *format, ...) PRINTF_LIKE(2, 3);

/* Borrows from all three. Unless a header names the body's type, it is told from the bytes. */
struct client_request payload_request(const struct payload *payload, const char *method,
                                      const char *path);

/* Sends it to a path that puts it in the queue, and prints its id. ret may be NULL; the caller owns
 * *ret, the server's receipt. */
int payload_enqueue(struct session *session, const struct payload *payload, const char *method,
                    const char *path, json_t **ret, struct error *err);

void payload_release(struct payload *payload);
#define AUTO_PAYLOAD CLEANUP(payload_release)
