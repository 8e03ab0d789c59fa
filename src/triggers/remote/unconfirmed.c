#include "triggers/remote/unconfirmed.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/timer.h"

#define CONFIRM_TIMEOUT_MS (25 * SECOND_MS)

struct waiting {
    struct publication *publication;
    int64_t number, deadline_ms;
};

struct unconfirmed {
    struct inlet *inlet;
    struct map by_number; /* of struct waiting, oldest first */
    struct timer *timer;
};

static struct waiting *oldest(const struct unconfirmed *unconfirmed)
{
    struct map_entry *entry = LIST_FIRST(&unconfirmed->by_number.entries, struct map_entry, order);
    return entry ? entry->value : NULL;
}

static void watch_oldest(struct unconfirmed *unconfirmed)
{
    const struct waiting *waiting = oldest(unconfirmed);
    if (waiting)
        timer_start(unconfirmed->timer, waiting->deadline_ms - clock_now_ms());
    else
        timer_stop(unconfirmed->timer);
}

struct unconfirmed *unconfirmed_new(uv_loop_t *loop, struct inlet *inlet,
                                    void (*overdue)(void *arg), void *arg)
{
    struct unconfirmed *unconfirmed = xmalloc(sizeof *unconfirmed);
    *unconfirmed = (struct unconfirmed){.inlet = inlet, .timer = timer_new(loop, overdue, arg)};
    return unconfirmed;
}

void unconfirmed_add(struct unconfirmed *unconfirmed, int64_t number,
                     struct publication *publication)
{
    struct waiting *waiting = xmalloc(sizeof *waiting);
    *waiting = (struct waiting){publication, number, clock_now_ms() + CONFIRM_TIMEOUT_MS};
    map_put(&unconfirmed->by_number, SLICE_BYTES(number), waiting);
    watch_oldest(unconfirmed);
}

struct publication *unconfirmed_take(struct unconfirmed *unconfirmed, int64_t number)
{
    AUTO_FREE struct waiting *waiting = map_remove(&unconfirmed->by_number, SLICE_BYTES(number));
    watch_oldest(unconfirmed);
    return waiting ? waiting->publication : NULL;
}

struct publication *unconfirmed_take_oldest(struct unconfirmed *unconfirmed)
{
    const struct waiting *waiting = oldest(unconfirmed);
    return waiting ? unconfirmed_take(unconfirmed, waiting->number) : NULL;
}

void unconfirmed_fail_all(struct unconfirmed *unconfirmed, const char *reason)
{
    for (struct publication *publication; (publication = unconfirmed_take_oldest(unconfirmed));)
        inlet_published(unconfirmed->inlet, publication, -EAGAIN, reason);
}

void unconfirmed_free(struct unconfirmed *unconfirmed)
{
    MAP_FOR_EACH(entry, &unconfirmed->by_number)
        free(entry->value);
    map_release(&unconfirmed->by_number);
    timer_free(unconfirmed->timer);
    free(unconfirmed);
}
