/* client.h: calls to the API from an event loop. Loop thread only.
 *
 * Calls take turns on a few connections, in the order sent. Any callback may send or cancel calls.
 */
#pragma once

#include <uv.h>

#include "base/json.h"

struct client;
struct client_call;

struct client_request {
    const char *method; /* NULL for GET */
    const char *path;   /* with its query */
    const json_t *json; /* a body; for PATCH a merge patch, unless content_type is set */
    struct slice body;  /* or these bytes, of content_type */
    const int *file;    /* or this whole file, which is borrowed until the call ends */
    int64_t *sent;      /* if set, counts the bytes of the body that have gone; borrowed likewise */
    const char *content_type;
    const char *const *headers; /* each "Name: value", then NULL */
    int64_t timeout_ms; /* for the whole call, but for each silence in a stream; 0 for 30 s */
    bool urgent;        /* does not wait for its turn */
    bool standing;      /* nor takes a turn from others: for a stream that stays open */
    bool lenient;       /* reads the reply with json_parse_leniently */
    bool patient;       /* after a 429, is sent again when Retry-After says, within its timeout */

    /* If set, takes the body of a 2xx reply piece by piece, and may cancel the call. Returning a
     * negative errno ends the call with that result. */
    int (*on_data)(struct slice bytes, void *arg);
    /* The same for a body with a JSON value on each line. Take a reference to keep one. */
    int (*on_message)(json_t *message, void *arg);
    /* If set, is told of the reply's head, and on_data then takes the body whatever the status.
     * Such a request is never sent twice, even if its connection breaks. */
    void (*on_head)(int status, const json_t *headers, void *arg);
};

/* Valid during the callback. */
struct client_reply {
    int result;         /* 0 for 2xx; else a negative errno: -ENOENT for 404, -ESTALE for 409... */
    int status;         /* 0 if no reply came */
    json_t *json;       /* the body, if it was JSON */
    json_t *headers;    /* an object, by lower-case name; repeats have a newline between them */
    struct error error; /* the problem's detail, or why no reply came */
};

typedef void client_done_fn(const struct client_reply *reply, void *arg);

/* address is as net.h writes it, or a URL. Copies both strings. */
struct client *client_new(uv_loop_t *loop, const char *address, const char *token);
uv_loop_t *client_loop(const struct client *client);

/* Each is PEM text, or the path of a PEM file that is read anew for every connection, or NULL. */
struct client_tls {
    const char *ca; /* takes the place of the system's */
    const char *certificate, *key;
};

/* These copy their arguments, and hold for the calls that are sent from then on. */
void client_set_tls(struct client *client, const struct client_tls *tls);
void client_set_header(struct client *client, const char *name, const char *value /* or NULL */);

/* Has later calls ignore any proxy that the environment names. */
void client_go_direct(struct client *client);

/* Accepts NULL. Cancels every call. Not from within a callback. */
void client_free(struct client *client);

/* Copies request. Calls done, which may be NULL, exactly once and never before returning, unless
 * the call is cancelled first. The call is gone once done has been called. */
struct client_call *client_send(struct client *client, const struct client_request *request,
                                client_done_fn *done, void *arg);

/* How long a reply with these headers asks its caller to wait; 0 if it does not say. */
int64_t client_retry_after_ms(const json_t *headers);

/* Adds NAME=VALUE, escaped, to the query of path. Does nothing for a NULL or empty value. */
void client_add_parameter(struct buffer *path, const char *name, const char *value);

/* Accepts NULL. No callback follows. */
void client_cancel(struct client_call *call);
