#include "router/backlog.h"

#include "base/clock.h"
#include "base/timer.h"

enum {
    LAPSE_MS = 2 * SECOND_MS,
    MOST_EVENTS = 1000000000, /* so that no sum overflows */
};

struct backlog {
    struct link *link;
    struct target *target; /* a reference */
    struct buffer trigger;
    int64_t events;
    size_t calls;
    struct timer *lapse;
};

static void set_events(struct backlog *backlog, int64_t events)
{
    backlog->target->lag += events - backlog->events;
    backlog->events = events;
}

static void on_lapse(void *arg)
{
    struct backlog *backlog = arg;
    set_events(backlog, 0);
    link_note_load(backlog->link, backlog->target);

    map_remove(&backlog->target->backlogs, buffer_slice(&backlog->trigger));
    target_release(backlog->target);
    buffer_release(&backlog->trigger);
    timer_free(backlog->lapse);
    free(backlog);
}

struct backlog *backlog_report(struct link *link, uv_loop_t *loop, struct target *target,
                               struct slice trigger, int64_t events)
{
    struct backlog *backlog = map_get(&target->backlogs, trigger);
    if (!backlog) {
        backlog = xmalloc(sizeof *backlog);
        *backlog = (struct backlog){
            .link = link,
            .target = target_hold(target),
            .lapse = timer_new(loop, on_lapse, backlog),
        };
        buffer_append(&backlog->trigger, trigger);
        map_put(&target->backlogs, trigger, backlog);
    }
    set_events(backlog, MIN(events, MOST_EVENTS));
    backlog->calls++;
    timer_stop(backlog->lapse);
    return backlog;
}

void backlog_release(struct backlog *backlog)
{
    if (--backlog->calls == 0)
        timer_start(backlog->lapse, LAPSE_MS);
}
