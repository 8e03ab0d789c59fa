/* backlog.h: the events that triggers say they have yet to send, in Kaon-Lag.
 *
 * A target's lag is the sum of what each trigger said last. A trigger that dies or is paused says
 * nothing more, so its word lapses soon after its last call has ended. */
#pragma once

#include "router/link.h"

struct backlog;

/* For a call that has found its target. It must release the result as it ends. */
struct backlog *backlog_report(struct link *link, uv_loop_t *loop, struct target *target,
                               struct slice trigger, int64_t events);

void backlog_release(struct backlog *backlog);
