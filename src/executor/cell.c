#include "executor/cell.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "executor/budget.h"
#include "executor/figures.h"
#include "executor/history.h"
#include "executor/lending.h"
#include "executor/workload.h"

static struct cell *add_cell(struct workload *workload, const char *fingerprint, int64_t slots)
{
    struct cell *cell = xmalloc(sizeof *cell);
    *cell = (struct cell){
        .workload = workload,
        .fingerprint = xstrdup(fingerprint),
        .slots = slots,
        .origin = "fresh",
        .wanted_at_us = budget_wanted_since(workload),
        .started_at_us = clock_now_us(),
    };
    list_append(&workload->cells, &cell->node);
    workload->executor->cell_count++;
    return cell;
}

struct cell *cell_start(struct workload *workload, json_t *files, bool as_template)
{
    struct cell *cell = add_cell(workload, workload->recipe.fingerprint, workload->recipe.slots);
    cell->asked_for_template = as_template;
    cell->most_forks = workload->recipe.most_forks;

    AUTO_JSON json_t *note = json_pack("{ss ss sI}", "target", workload->target, "fingerprint",
                                       cell->fingerprint, "slots", (json_int_t)cell->slots);
    if (cell->most_forks)
        json_object_set_new(note, "mostForks", json_integer(cell->most_forks));
    struct container_order order = {files, cell->slots, as_template, note};
    cell->container = workload->executor->ops->start(workload->recipe.program, &order, cell);
    budget_add_cell(cell);
    return cell;
}

static struct instance *add_instance(struct cell *cell, int64_t number, const char *start)
{
    struct workload *workload = cell->workload;
    struct instance *instance = xmalloc(sizeof *instance);
    *instance = (struct instance){
        .cell = cell,
        .id = workload->executor->ops->instance_id(cell->container, number),
        .number = number,
        .state = cell->is_loaded ? INSTANCE_SERVING : INSTANCE_STARTING,
        .start = start,
        .wanted_at_us = budget_wanted_since(workload),
        .started_at_us = clock_now_us(),
        .free_slots = cell->slots,
        .cpu_demand.us = -1,
    };
    list_append(&workload->instances, &instance->node);
    map_put(&workload->executor->instances, slice_of(instance->id), instance);
    list_append(&workload->executor->cpu_turns, &instance->cpu_turn);
    cell->instance_count++;
    cell->has_served = true;
    budget_add_instance(instance);
    figures_count_instances(workload->function, +1);
    return instance;
}

static void remove_instance(struct instance *instance)
{
    struct cell *cell = instance->cell;
    list_remove(&instance->node);
    list_remove(&instance->cpu_turn);
    map_remove(&cell->workload->executor->instances, slice_of(instance->id));
    cell->instance_count--;
    budget_remove_instance(instance);
    figures_count_instances(cell->workload->function, -1);
    workload_touch(cell->workload);
    free(instance->id);
    free(instance);
}

static void adopt_instance(struct cell *cell, int64_t number, const char *start)
{
    struct instance *instance = add_instance(cell, number, start);
    instance->has_been_lent = true;
    instance->is_adopted = true;
    instance->counted_cpu_us = CPU_COUNTED_BEFORE;
}

static void on_leaving(void *owner)
{
    struct cell *cell = owner;
    struct workload *workload = cell->workload;
    cell->is_leaving = true;
    if (workload->standby == cell)
        workload_retire_standby(workload);
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        if (instance->cell == cell)
            instance_condemn(instance);
    workload_touch(workload);
}

struct cell *cell_adopt(struct workload *workload, const struct container_survivor *survivor)
{
    bool is_spare = !survivor->is_template && survivor->is_frozen;
    if (is_spare && workload->standby)
        return NULL;

    struct cell *cell = add_cell(workload, json_text_at(survivor->note, "fingerprint", ""),
                                 json_int_at(survivor->note, "slots", 1));
    cell->container = survivor->container;
    cell->is_loaded = true;
    cell->has_served = true;
    cell->asked_for_template = cell->is_template = survivor->is_template;
    cell->most_forks = json_int_at(survivor->note, "mostForks", 0);
    cell->load_us = survivor->code_us;
    cell->counted_cpu_us = CPU_COUNTED_BEFORE;
    budget_add_cell(cell);

    if ((cell->is_template || is_spare) && !workload->standby)
        workload->standby = cell;
    if (is_spare)
        cell_freeze(cell);
    else if (!cell->is_template)
        adopt_instance(cell, 0, cell->origin);
    for (size_t i = 0; i < survivor->fork_count; i++)
        adopt_instance(cell, survivor->forks[i], "fork");
    if (survivor->is_leaving)
        on_leaving(cell);
    return cell;
}

static void record_start(const struct instance *instance, const char *phase)
{
    struct container_phases phases = {{{phase, clock_now_us() - instance->started_at_us}}, 1};
    history_add_start(instance->cell->workload, instance->start, false, instance->wanted_at_us,
                      &phases);
}

int cell_add_instance(struct cell *cell, struct error *err)
{
    struct workload *workload = cell->workload;
    const struct driver_ops *ops = workload->executor->ops;
    bool was_frozen = ledger_is_frozen(cell);

    if (cell->is_template) {
        int64_t began = clock_now_us();
        struct container_fork fork;
        int r = ops->fork(cell->container, &fork, err);
        if (r < 0)
            return r;
        /* Where even a first instance is forked, its caller has mostly waited for the load. */
        bool awaited_load = cell->most_forks && !cell->has_served && !was_frozen;
        struct instance *instance =
            add_instance(cell, fork.instance, awaited_load ? cell->origin : "fork");
        instance->started_at_us = began;
        if (fork.is_running)
            record_start(instance, "thaw");
        return 0;
    }
    if (workload->standby == cell)
        workload->standby = NULL;
    struct instance *instance = add_instance(cell, 0, was_frozen ? "thaw" : cell->origin);
    if (was_frozen) {
        ops->set_frozen(cell->container, false);
        record_start(instance, "thaw");
    }
    return 0;
}

bool cell_is_stale(const struct cell *cell)
{
    return cell->is_leaving || !text_equal(cell->fingerprint, cell->workload->recipe.fingerprint);
}

void cell_freeze(struct cell *cell)
{
    if (ledger_is_frozen(cell))
        return;
    budget_add_frozen(cell); /* which may well evict it at once */
    cell->workload->executor->ops->set_frozen(cell->container, true);
}

void cell_stop(struct cell *cell)
{
    struct workload *workload = cell->workload;
    if (cell->is_stopping)
        return;
    cell->is_stopping = true;
    if (workload->standby == cell)
        workload->standby = NULL;
    budget_mark_leaving(cell);
    workload->executor->ops->stop(cell->container, 0);
}

void instance_drain(struct instance *instance)
{
    if (!instance_is_live(instance))
        return;
    instance->state = INSTANCE_DRAINING;
    lending_recall_all(instance);
    workload_touch(instance->cell->workload);
}

void instance_condemn(struct instance *instance)
{
    instance->is_faulty = true;
    instance_drain(instance);
}

void instance_settle(struct instance *instance)
{
    struct cell *cell = instance->cell;
    struct workload *workload = cell->workload;
    if (instance->state != INSTANCE_DRAINING || !lending_is_idle(instance))
        return;

    figures_count_cpu(instance);
    if (instance->number == 0 && !instance->is_faulty && !workload->standby && !cell->is_stopping &&
        !cell_is_stale(cell)) {
        workload->standby = cell;
        remove_instance(instance);
        return;
    }
    instance->state = INSTANCE_STOPPING;
    if (instance->number == 0)
        cell_stop(cell);
    else
        workload->executor->ops->stop(cell->container, instance->number);
}

static struct instance *find_instance(const struct cell *cell, int64_t number)
{
    const struct executor *executor = cell->workload->executor;
    AUTO_FREE char *id = executor->ops->instance_id(cell->container, number);
    return map_get(&executor->instances, slice_of(id));
}

static void on_loaded(const struct container_load *load, void *owner)
{
    struct cell *cell = owner;
    struct workload *workload = cell->workload;
    cell->is_loaded = true;
    cell->is_template = load->is_template;
    cell->origin = load->from_pool ? "pool" : "fresh";
    cell->load_us = load->code_us;
    replace_string(&cell->holdup, NULL);

    struct instance *instance = find_instance(cell, 0);
    if (instance && instance->state == INSTANCE_STARTING) {
        instance->state = INSTANCE_SERVING;
        instance->start = cell->origin;
        instance->started_at_us = clock_now_us();
        lending_distribute(workload); /* A call is waiting; the bookkeeping is not. */
    }
    if (load->unforkable && !cell_is_stale(cell))
        replace_string(&workload->unforkable, load->unforkable);
    budget_end_load(cell);
    history_add_start(workload, cell->origin, cell->is_template, cell->wanted_at_us, &load->phases);
    workload_on_loaded(workload, cell);
}

static void on_forked(int64_t number, void *owner)
{
    struct instance *instance = find_instance(owner, number);
    if (instance)
        record_start(instance, "fork");
}

static void on_frozen(void *owner)
{
    budget_weigh_frozen(owner);
}

static void on_held_up(const char *cause, void *owner)
{
    struct cell *cell = owner;
    if (text_equal(cause, cell->holdup))
        return;
    if (!workload_holdup(cell->workload))
        history_add_failure(cell->workload, NULL, cause);
    replace_string(&cell->holdup, cause);
    if (cause)
        workload_on_held_up(cell->workload, cause);
}

static char *describe_exit(const struct cell *cell, const struct container_exit *exit)
{
    if (!exit->out_of_memory)
        return xstrdup(exit->message);
    if (exit->was_below_limit)
        return xstrdup("the machine ran out of memory, and the kernel ended the process: lower the "
                       "server's memoryBudget, or give it more memory");
    return xasprintf("the process ran out of memory%s: its limit is %s, which --memory raises",
                     cell->is_loaded ? "" : " while loading",
                     size_format(cell->workload->revision.memory).text);
}

static void end_instance(struct instance *instance, const struct container_exit *exit)
{
    struct cell *cell = instance->cell;
    lending_on_gone(instance, exit->out_of_memory ? "out-of-memory" : "crashed");

    /* A router may see the connection break, and have us stop the instance, before its end shows.
     */
    bool was_asked = instance->state == INSTANCE_STOPPING && !instance->has_broken;
    if (cell->is_loaded && !was_asked && !exit->was_dismissed) {
        AUTO_FREE char *cause = describe_exit(cell, exit);
        AUTO_FREE char *message = xasprintf("an instance ended: %s", cause);
        history_add_failure(cell->workload, instance->id, message);
        figures_count_failure(cell->workload->function,
                              exit->out_of_memory ? FAILURE_OUT_OF_MEMORY : FAILURE_CRASHED);
        workload_on_crash(cell->workload, cause, clock_now_us() - instance->started_at_us);
    }
    remove_instance(instance);
}

static void end_cell(struct cell *cell, const struct container_exit *exit)
{
    struct workload *workload = cell->workload;
    bool had_instances = cell->instance_count > 0;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        if (instance->cell == cell)
            end_instance(instance, exit);
    if (workload->standby == cell)
        workload->standby = NULL;

    AUTO_FREE char *cause = describe_exit(cell, exit);
    if (!cell->is_stopping && !cell->is_loaded && !cell_is_stale(cell)) {
        workload_on_load_failed(workload, cause, exit->transient);
    } else if (!cell->is_stopping && cell->is_loaded && !had_instances && !exit->was_dismissed) {
        AUTO_FREE char *message = xasprintf("an idle container ended: %s", cause);
        history_add_failure(workload, NULL, message);
    }

    budget_remove_cell(cell);
    list_remove(&cell->node);
    workload->executor->cell_count--;
    workload_touch(workload);
    free(cell->holdup);
    free(cell->fingerprint);
    free(cell);
}

static void on_ended(int64_t number, const struct container_exit *exit, void *owner)
{
    struct cell *cell = owner;
    struct workload *workload = cell->workload;
    if (number == 0) {
        end_cell(cell, exit);
        return;
    }
    struct instance *instance = find_instance(cell, number);
    if (instance)
        end_instance(instance, exit);

    cell->is_retired |= exit->died_forking;
    if (workload->standby == cell && (exit->died_forking || exit->spends_template)) {
        if (exit->died_forking && !workload->unforkable)
            workload->unforkable = xasprintf("a fork ended as it began: %s", exit->message);
        workload_retire_standby(workload);
    }
}

const struct container_events cell_events = {
    .on_loaded = on_loaded,
    .on_forked = on_forked,
    .on_frozen = on_frozen,
    .on_held_up = on_held_up,
    .on_leaving = on_leaving,
    .on_exit = on_ended,
};
