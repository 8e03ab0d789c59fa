/* event.h: one event on its way to a function, whatever it came from.
 *
 * It is held as the HTTP request that it will become, in CloudEvents' binary mode. The setters take
 * any bytes, so that a sender's text can never add a header or end one early. */
#pragma once

#include "base/json.h"

/* All zeros is an empty event. It owns all that it points to. */
struct event {
    char *id;
    char *topic;           /* or NULL */
    struct buffer key;     /* any bytes; empty for none */
    char *method, *path;   /* NULL for POST and "/"; path may have a query */
    struct buffer headers; /* "name: value\r\n" each, lower-case; ce-id is not among them */
    struct buffer body;
};

/* Adds a header of the sender's. A value that is not printable UTF-8 is percent-encoded. A name
 * that HTTP cannot carry, or that HTTP or the platform reserves, gets "x-message-" before it. The
 * value of a ce-* header must be percent-encoded already, and ce-id sets the id. */
void event_add_header(struct event *event, struct slice name, struct slice value);

/* Whether that would keep a header under this name. */
bool event_may_have_header(struct slice name);

/* Whether text can be an event's path. */
bool event_is_path(const char *text);

/* Adds a CloudEvents attribute, such as "source", from its plain text, unless the event has it. */
void event_offer_attribute(struct event *event, const char *name, struct slice value);

/* Appends an attribute's text as a header carries it. */
void event_encode_attribute(struct slice text, struct buffer *out);

/* The first value of a lower-case name; data is NULL if there is none. */
struct slice event_header(const struct event *event, struct slice wanted);

/* Takes the first header from *rest, which starts as all of an event's. False when none is left. */
bool event_next_header(struct slice *rest, struct slice *ret_name, struct slice *ret_value);

void event_remove_header(struct event *event, struct slice unwanted);

/* Roughly the memory that it holds. */
size_t event_size(const struct event *event);

/* {id, topic, key, method, path, headers: [[NAME, VALUE]...], body}. Bytes that are not UTF-8 go in
 * keyBase64 and bodyBase64, as does any body over 8 MiB. The caller owns the result. */
json_t *event_to_json(const struct event *event);

/* The reverse, into an empty event, which stays empty on failure. The id may be absent. */
int event_from_json(const json_t *document, struct event *ret, struct error *err);

/* Those parts alone. Bytes are text in field, or else base64 in that name with "Base64" after it.
 */
json_t *event_headers_to_json(const struct event *event);
void event_set_bytes(json_t *document, const char *field, struct slice bytes);
int event_get_bytes(const json_t *document, const char *field, struct buffer *out,
                    struct error *err);

/* Leaves an empty event. */
void event_release(struct event *event);
#define AUTO_EVENT CLEANUP(event_release)
