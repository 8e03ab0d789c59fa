#include "executor/sizing.h"

#include "base/clock.h"
#include "executor/budget.h"
#include "executor/cell.h"
#include "executor/cpu_gauge.h"
#include "executor/history.h"
#include "executor/lending.h"
#include "executor/recipe.h"
#include "executor/templates.h"
#include "executor/workload.h"

static struct autoscaler_facts facts_of(const struct workload *workload, const struct scale *scale)
{
    int64_t now = clock_now_ms();
    double cpu_limit = MIN((double)workload->revision.millicores / 1000, 1.0);
    return (struct autoscaler_facts){
        .now = now,
        .scale = scale,
        .slots = workload->recipe.slots,
        .instances = workload_live_count(workload),
        .cpus = (double)workload->executor->cpus / cpu_limit,
        .cpu_share = cpu_gauge_share(workload, now),
    };
}

void sizing_assume_busy(struct workload *workload)
{
    struct scale scale = workload_scale(workload);
    struct autoscaler_facts facts = facts_of(workload, &scale);
    autoscaler_assume_busy(&workload->scaler, &facts);
    workload_touch(workload);
}

struct cell *sizing_load_cell(struct workload *workload, bool as_template)
{
    if (clock_now_ms() < workload->load_backoff.until) {
        workload_review_at(workload, workload->load_backoff.until);
        return NULL;
    }
    AUTO_JSON json_t *files = NULL;
    struct error err;
    int r = recipe_collect(workload, &files, &err);
    if (r < 0) {
        if (r != -EAGAIN)
            workload_on_load_failed(workload, err.message, false);
        return NULL;
    }
    bool is_awaited = workload->scaler.waiting > 0 || workload_is_replacing(workload);
    if (budget_admit(workload, is_awaited ? BUDGET_LOAD : BUDGET_BACKGROUND_LOAD))
        return cell_start(workload, files, as_template);

    /* A call has its own deadline for this wait; a deploy or a changed secret has none. */
    int64_t waited_ms = (clock_now_us() - budget_wanted_since(workload)) / 1000;
    if (budget_is_starved(workload) && waited_ms >= workload->revision.load_timeout_ms &&
        (workload_is_on_trial(workload) || workload_is_replacing(workload))) {
        budget_withdraw(workload);
        workload_on_load_failed(workload,
                                "there was no memory to load it in within its loadTimeout: the "
                                "server's memoryBudget is full",
                                false);
    }
    return NULL;
}

/* Side by side, since each may have to wait for a container. */
static void load_templates_for(struct workload *workload, int64_t missing)
{
    while (templates_room(workload) < missing && sizing_load_cell(workload, true))
        continue;
    templates_choose_standby(workload);
}

/* A first instance is loaded directly, since a fork would only add to its caller's wait. A template
 * is loaded once a second is wanted. But a container that holds several is too dear to give to one.
 * False if no instance could be added for now. */
static bool add_instance(struct workload *workload, int64_t live, int64_t wanted)
{
    templates_choose_standby(workload);
    bool has_spare = workload->standby && !workload->standby->asked_for_template;
    if (workload->recipe.most_forks && recipe_can_fork(workload) && !has_spare) {
        load_templates_for(workload, wanted - live);
        if (!workload->standby || templates_is_full(workload->standby))
            return false;
    } else if (workload->standby && templates_is_full(workload->standby)) {
        workload->standby = NULL;
    }

    struct cell *cell = workload->standby;
    if (cell && !cell->is_loaded && cell->asked_for_template)
        return false;
    if (cell && cell->is_loaded &&
        !budget_admit(workload, cell->is_template ? BUDGET_FORK : BUDGET_THAW))
        return false;

    if (!cell && wanted > 1 && recipe_can_fork(workload)) {
        workload->standby = sizing_load_cell(workload, true);
        return false;
    }
    cell = cell ? cell : sizing_load_cell(workload, false);
    struct error err;
    if (cell && cell_add_instance(cell, &err) < 0) {
        /* The template is of no more use. Its forks, if it has any, serve on. */
        history_add_failure(workload, NULL, err.message);
        cell->is_retired = true;
        workload->standby = NULL;
        workload_on_load_failed(workload, err.message, true);
        return false;
    }
    return cell != NULL;
}

/* Those that drain still count, except those of an older recipe, which could hold up its change. */
static int64_t room_below_max(const struct workload *workload, const struct scale *scale)
{
    int64_t room = scale->max;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        room -= instance_is_live(instance) || !cell_is_stale(instance->cell);
    return room;
}

/* Returns how many instances it then has. */
static int64_t resize(struct workload *workload, const struct scale *scale, int64_t live,
                      int64_t wanted)
{
    for (; live > wanted; live--)
        instance_drain(workload_newest_live(workload));
    if (live == wanted || workload_is_replacing(workload))
        return live;

    if (workload->scaler.waiting == 0 && clock_now_ms() < workload->crash_backoff.until) {
        workload_review_at(workload, workload->crash_backoff.until);
        return live;
    }
    for (int64_t room = room_below_max(workload, scale); live < wanted && room > 0; room--) {
        if (!add_instance(workload, live, wanted))
            break;
        /* The first caller need not wait until the last instance has been started. */
        if (live++ == 0)
            lending_distribute(workload);
    }
    return live;
}

bool sizing_apply(struct workload *workload)
{
    struct scale scale = workload_scale(workload);
    struct autoscaler_facts facts = facts_of(workload, &scale);
    struct autoscaler_decision decision = autoscaler_decide(&workload->scaler, &facts);
    if (decision.wants_cpu_share) {
        workload_review_at(workload, cpu_gauge_sample(workload, facts.now));
        facts.cpu_share = cpu_gauge_share(workload, facts.now);
        decision = autoscaler_decide(&workload->scaler, &facts);
    }
    workload->needed = decision.needed;
    if (decision.review_at)
        workload_review_at(workload, decision.review_at);

    int64_t live = resize(workload, &scale, facts.instances, decision.instances);
    if (live != facts.instances || decision.reason == AUTOSCALER_CPUS_FULL) {
        AUTO_FREE char *reason = autoscaler_explain(&workload->scaler, &facts, &decision);
        history_add_decision(workload, facts.instances, live, decision.reason, reason);
    }
    return live < decision.instances;
}
