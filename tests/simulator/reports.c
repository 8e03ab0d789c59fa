#include "simulator/reports.h"

#define URGENT_US (5 * MS_US)
#define ROUTINE_US (250 * MS_US)

static void report(struct world *world, struct router *router)
{
    router->reported = router->load;
    router->reported_at = world->now;
    router->report_due = NEVER;
    router->is_urgent = false;
    router->load.calls = router->load.busy_us = 0;

    struct autoscaler_load total = {
        .calls = router->reported.calls,
        .busy_us = router->reported.busy_us,
    };
    for (int64_t i = 0; i < world->scenario->routers; i++) {
        total.waiting += world->routers[i].reported.waiting;
        total.active += world->routers[i].reported.active;
        total.lag += world->routers[i].reported.lag;
    }
    if (world->policy->on_report)
        world->policy->on_report(world, &total);
}

static bool has_backlog(const struct autoscaler_load *load)
{
    return load->waiting + load->lag > 0;
}

static void note_change(struct world *world, struct router *router)
{
    if (!has_backlog(&router->load) && !has_backlog(&router->reported)) {
        if (router->report_due == NEVER || router->is_urgent)
            router->report_due = world->now + ROUTINE_US;
        router->is_urgent = false;
    } else if (world->serving == 0 || world->now - router->reported_at >= URGENT_US) {
        report(world, router);
    } else if (!router->is_urgent) {
        router->report_due = world->now + URGENT_US;
        router->is_urgent = true;
    }
}

int64_t reports_next_due(const struct world *world)
{
    int64_t next = NEVER;
    for (int64_t i = 0; i < world->scenario->routers; i++)
        next = MIN(next, world->routers[i].report_due);
    return next;
}

void reports_send(struct world *world)
{
    for (int64_t i = 0; i < world->scenario->routers; i++) {
        struct router *router = &world->routers[i];
        if (router->has_changed)
            note_change(world, router);
        router->has_changed = false;
        if (router->report_due <= world->now)
            report(world, router);
    }
}
