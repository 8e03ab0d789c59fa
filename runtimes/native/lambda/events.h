/* events.h: the JSON that a Lambda function gets for a call. */
#pragma once

#include "native/event.h"
#include "native/lambda/identity.h"

/* Whether the call carries a payload, as `aws lambda invoke` does, and is not a web request. */
bool events_is_direct(const struct kaon_event *event, const struct kaon_context *context);

/* Each is given the request's body, and leaves the event in its place. */
void events_make_direct(const struct kaon_event *event, const struct kaon_context *context,
                        const struct identity *identity, struct buffer *body);
void events_make_gateway(const struct kaon_event *event, const struct kaon_context *context,
                         struct arena *arena, struct buffer *body);

/* In the form of X-Ray. */
const char *events_trace_id(const struct kaon_event *event, const struct kaon_context *context,
                            struct arena *arena);

/* Whether text is one JSON value of any kind. */
bool events_is_json(struct slice text);
