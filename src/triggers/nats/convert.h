/* convert.h: between NATS messages and events. */
#pragma once

#include <nats/nats.h>

#include "model/event.h"

/* Fills an empty event's topic, headers and body, and its id if the sender gave one. */
void convert_to_event(natsMsg *msg, struct event *event);

/* The caller destroys the result. reply_to may be NULL. */
natsMsg *convert_from_bytes(const char *subject, const char *reply_to, struct slice body);
natsMsg *convert_from_event(const char *subject, const char *reply_to, const struct event *event);

/* Borrows the first value of a header; NULL if there is none. */
const char *convert_header(natsMsg *msg, const char *name);

static inline struct slice convert_body(const natsMsg *msg)
{
    return (struct slice){natsMsg_GetData(msg), (size_t)natsMsg_GetDataLength(msg)};
}
