/* The scheduler: a ticker for each cron trigger. It only queues ticks; the queue's program
 * delivers.
 */
#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "client/follower.h"
#include "triggers/cron/ticker.h"
#include "triggers/delivery/program.h"

#define TYPE "cron"

enum { ROUND_MS = SECOND_MS, PREVIEWS_IN_ROUND = 20, SMALLEST_JUMP_MS = 100 };

struct scheduler {
    struct ticker_context context;
    struct map tickers; /* by NAMESPACE/NAME */
    struct timer *round;
    int64_t clock_gap; /* from the monotonic clock, which timers follow, to the system's */
};

static void on_remove(const char *kind, const char *namespace, const char *name, void *arg)
{
    (void)kind;
    struct scheduler *scheduler = arg;
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    ticker_free(map_remove(&scheduler->tickers, slice_of(key)));
}

static void on_put(json_t *trigger, void *arg)
{
    struct scheduler *scheduler = arg;
    if (!text_equal(json_text_at(trigger, "spec.type", NULL), TYPE))
        return;
    AUTO_FREE char *key = xasprintf("%s/%s", json_text_at(trigger, "metadata.namespace", ""),
                                    json_text_at(trigger, "metadata.name", ""));
    const struct ticker *ticker = map_get(&scheduler->tickers, slice_of(key));
    if (!ticker || !ticker_is_current(ticker, trigger))
        ticker_free(
            map_put(&scheduler->tickers, slice_of(key), ticker_new(&scheduler->context, trigger)));
}

static void on_round(void *arg)
{
    struct scheduler *scheduler = arg;
    int64_t gap = clock_wall_ms() - clock_now_ms();
    if (llabs(gap - scheduler->clock_gap) >= SMALLEST_JUMP_MS) {
        scheduler->clock_gap = gap;
        MAP_FOR_EACH(entry, &scheduler->tickers)
            ticker_note_clock_jump(entry->value);
    }
    ticker_refresh_previews(&scheduler->context, PREVIEWS_IN_ROUND);
    timer_start(scheduler->round, ROUND_MS);
}

static void start(const struct program *program, void *arg)
{
    static const struct follower_events events = {on_put, on_remove, on_round};

    struct scheduler *scheduler = arg;
    *scheduler = (struct scheduler){
        .context.ticks = client_new(program->loop, program->url, program->token),
        .context.statuses = program->client,
        .context.type = program->type,
        .round = timer_new(program->loop, on_round, scheduler),
        .clock_gap = clock_wall_ms() - clock_now_ms(),
    };
    follower_start(program->client, "triggers", program->member, &events, scheduler);
}

int main(void)
{
    static const struct program_events events = {.start = start};
    static struct scheduler scheduler;
    return program_run(TYPE, &events, &scheduler);
}
