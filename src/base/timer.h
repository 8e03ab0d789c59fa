/* timer.h: a one-shot timer that is cheap to push back and safe to free at any moment.
 *
 * Deadlines are mostly moved later and seldom reached, so a later deadline is only noted; the
 * loop's timer is armed again when it fires early. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/macros.h"

struct timer;

/* fire may start, stop or free the timer. */
struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *arg), void *arg);

/* Replaces any earlier deadline. Never fires before returning. From a timer's callback, a delay of
 * 0 is no way to yield: Debian 12's libuv fires it before it looks at any descriptor. */
void timer_start(struct timer *timer, int64_t delay_ms);

/* The same, unless it is already due sooner. */
void timer_start_by(struct timer *timer, int64_t delay_ms);

void timer_stop(struct timer *timer);
bool timer_is_running(const struct timer *timer);

/* Accepts NULL. */
void timer_free(struct timer *timer);
