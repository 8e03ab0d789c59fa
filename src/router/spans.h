/* spans.h: a call's part in a trace.
 *
 *     the caller's span, if any
 *       └─ GET /route         from the request's head to the end of the reply
 *            ├─ cold start    or "wait", if it had to
 *            └─ invoke NAME   while an instance has it; the function's traceparent names this one
 */
#pragma once

#include "router/call.h"

/* For a new call whose head has been written. With tracing off it does nothing. */
void spans_begin(struct call *call, const struct origin *origin);

/* For a call that has spans, before it leaves its slot. */
void spans_end(struct call *call, int64_t ended_us);
