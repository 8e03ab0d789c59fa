/* spans.h: a delivery's part in a trace. With tracing off, none of this does anything.
 *
 *     the event's own traceparent, or else "receive TOPIC"
 *       ├─ process TOPIC   an attempt, with the router's spans below it
 *       └─ process TOPIC   the next
 *
 * An attempt at a batch is a trace of its own, with links to those of its events. */
#pragma once

#include "trace/span.h"
#include "triggers/delivery/call.h"
#include "triggers/delivery/envelope.h"
#include "triggers/delivery/state.h"

/* Starts a trace for an event that came without one. It is kept among the event's headers, so that
 * every attempt, a reply and a dead letter share it. */
void spans_receive(struct parcel *parcel);

/* Starts the span of one attempt, and names it in the call's head. NULL unless it is sampled. */
struct span *spans_begin_attempt(const struct list *parcels, bool is_batch,
                                 const struct addressee *to, struct buffer *head);

/* Accepts NULL. */
void spans_end_attempt(struct span *span, const struct call_result *result, bool has_succeeded);
