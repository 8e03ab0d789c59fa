/* kaon.h: all that a Kaon function in C needs.
 *
 *     void handler(const struct kaon_event *event, struct kaon_context *context)
 *     {
 *         kaon_printf(context, "%zu bytes\n", event->body_size);
 *     }
 *
 * Every pointer that Kaon hands out lasts until the handler returns, and is not yours to free.
 * Only one thread at a time may use a context. */
#ifndef KAON_H
#define KAON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KAON_PRINTF_LIKE __attribute__((format(printf, 2, 3)))

struct kaon_field {
    const char *name, *value;
};

/* In the order sent. A name may repeat. */
struct kaon_fields {
    const struct kaon_field *items;
    size_t count;
};

struct kaon_event {
    const char *body; /* the exact bytes, and then a NUL */
    size_t body_size;

    const char *method;
    const char *path, *query_string;  /* as the caller wrote them */
    struct kaon_fields query, params; /* decoded; params are the route's {templates} */
    struct kaon_fields headers;       /* names are lower-case */

    const char *id, *source, *type, *time; /* CloudEvents attributes */
    const char *subject, *topic, *key;     /* NULL if the event has none */
    int64_t attempt;
};

struct kaon_context {
    const char *function_name, *function_namespace, *runtime;
    int64_t revision;
    int64_t memory_limit; /* in bytes */
    const char *request_id;
    const char *trigger; /* NULL for `kaon call` */
    const char *caller;  /* the function that made this call, or NULL */
    int64_t deadline;    /* when the call times out, in milliseconds since 1970 */
};

typedef void kaon_handler(const struct kaon_event *event, struct kaon_context *context);

/* The first value of a name, or fallback. */
const char *kaon_get(struct kaon_fields fields, const char *name, const char *fallback);

/* The reply is 200 unless a status is set, or 204 if nothing is written either. A status outside
 * 200 to 599, or a header with a control character, fails the call. */
void kaon_set_status(struct kaon_context *context, int status);
void kaon_add_header(struct kaon_context *context, const char *name, const char *value);

/* Both add to the body. Whichever comes first picks the default type: bytes or UTF-8 text. */
void kaon_write(struct kaon_context *context, const void *data, size_t size);
void kaon_printf(struct kaon_context *context, const char *format, ...) KAON_PRINTF_LIKE;

/* text as a JSON string, quotes included; "null" for NULL. */
const char *kaon_json_string(struct kaon_context *context, const char *text);

/* Streams: sends the head and the body so far, no faster than the caller reads. False once nobody
 * wants more, and the handler should return. */
bool kaon_flush(struct kaon_context *context);

/* Makes the call fail, with Kaon-Error: handler, once the handler returns. The message goes to the
 * log and to `kaon call`. After a flush, the connection is cut instead. */
void kaon_fail(struct kaon_context *context, const char *format, ...) KAON_PRINTF_LIKE;

/* One entry in the log, with the request id. */
void kaon_log(const struct kaon_context *context, const char *format, ...) KAON_PRINTF_LIKE;

struct kaon_result {
    const char *error; /* NULL for a status below 400; otherwise what went wrong, for people */
    int status;        /* 0 if no reply came */
    const char *content_type, *kaon_error; /* those headers, or NULL */
    const char *body;                      /* followed by a NUL */
    size_t body_size;
};

/* Calls another function of the namespace, NAME or NAME@REVISION, within this call's deadline.
 * content_type may be NULL. */
struct kaon_result kaon_call(struct kaon_context *context, const char *name,
                             const char *content_type, const void *data, size_t size);

/* The build defines this as the handler's name, so that the compiler checks its parameters. */
#ifdef KAON_HANDLER
__attribute__((visibility("default"))) kaon_handler KAON_HANDLER;
#endif

#ifdef __cplusplus
}
#endif

#endif
