/* spans.h: the span of putting an event in the built-in queue. */
#pragma once

#include "controller/posting.h"
#include "trace/span.h"

/* Makes it the parent of the event's deliveries, by the event's own traceparent. destination is a
 * topic, a trigger or a function. NULL if tracing is off or the event is not sampled. */
struct span *spans_begin_sending(struct posting *posting, const char *destination);

/* For an order of one write, once that has been tried or has been refused with this status. */
void spans_note_commit(const struct order *order, int code);
void spans_note_refusal(const struct order *order, int status);
