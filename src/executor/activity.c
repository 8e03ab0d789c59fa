#include "executor/activity.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/totals.h"
#include "base/units.h"
#include "executor/budget.h"
#include "executor/canary.h"
#include "executor/cell.h"
#include "executor/history.h"
#include "executor/workload.h"

enum { RECOVERED_AFTER_MS = 10000 };

static void add_text(json_t *list, char *text)
{
    json_array_append_new(list, json_text(slice_of(text)));
    free(text);
}

static char *describe_backoff(const struct backoff *backoff)
{
    int64_t left = backoff->until - clock_now_ms();
    AUTO_FREE char *times = backoff->failures == 1
                                ? xstrdup("once")
                                : xasprintf("%" PRId64 " times in a row", backoff->failures);
    if (left <= 0)
        return take_ptr(&times);
    int64_t seconds = (left + SECOND_MS - 1) / SECOND_MS;
    return xasprintf("%s; backing off for %s", times, duration_format(seconds * SECOND_MS).text);
}

static void add_problems(const struct workload *workload, json_t *problems)
{
    /* A revision that failed its trial shows in the function's conditions instead. */
    int64_t number = workload->revision.number;
    bool has_passed =
        number <= workload->function->serving_revision || canary_weight(workload->function, number);
    const struct backoff *loads = &workload->load_backoff;
    if (loads->message && has_passed) {
        AUTO_FREE char *when = describe_backoff(loads);
        add_text(problems,
                 xasprintf("revision %" PRId64 " has failed to load (%s)%s: %s", number, when,
                           workload_is_replacing(workload)
                               ? " with its changed secrets, configs or runtime, so the old "
                                 "instances serve on, and none is added"
                               : "",
                           loads->message));
    }
    const struct backoff *crashes = &workload->crash_backoff;
    if (crashes->failures > 1 && clock_now_ms() < crashes->until + RECOVERED_AFTER_MS) {
        AUTO_FREE char *when = describe_backoff(crashes);
        add_text(problems, xasprintf("instances crash soon after they start (%s): %s", when,
                                     crashes->message));
    }
    if (workload_holdup(workload) && has_passed)
        add_text(problems, xstrdup(workload_holdup(workload)));
    if (budget_is_starved(workload))
        add_text(problems, xstrdup("it is waiting for memory: the server's memoryBudget is full"));
}

static void set_if_known(json_t *object, const char *key, int64_t value)
{
    if (value >= 0)
        json_object_set_new(object, key, json_integer(value));
}

static void set_pod(json_t *object, const struct cell *cell)
{
    const struct driver_ops *ops = cell->workload->executor->ops;
    if (ops->pod_name)
        json_object_set_new(object, "pod", json_string(ops->pod_name(cell->container)));
}

static json_t *describe_instance(const struct instance *instance)
{
    static const char *const states[] = {
        [INSTANCE_STARTING] = "starting",
        [INSTANCE_SERVING] = "serving",
        [INSTANCE_DRAINING] = "draining",
        [INSTANCE_STOPPING] = "draining",
    };
    const struct cell *cell = instance->cell;
    const struct driver_ops *ops = cell->workload->executor->ops;
    json_t *json =
        json_pack("{ss sI ss ss sI}", "id", instance->id, "revision",
                  (json_int_t)cell->workload->revision.number, "state", states[instance->state],
                  "start", instance->start, "slots", (json_int_t)cell->slots);
    set_if_known(json, "pid", ops->process_id(cell->container, instance->number));
    set_if_known(json, "memoryBytes", ops->memory_in_use(cell->container, instance->number));
    set_pod(json, cell);
    return json;
}

static json_t *describe_frozen(const struct cell *cell)
{
    json_t *json = json_pack("{sI ss sI}", "revision", (json_int_t)cell->workload->revision.number,
                             "kind", cell->is_template ? "template" : "instance", "memoryBytes",
                             (json_int_t)cell->budget.bytes);
    set_if_known(json, "pid", cell->workload->executor->ops->process_id(cell->container, 0));
    set_pod(json, cell);
    return json;
}

static void add_workload(const struct workload *workload, json_t *activity)
{
    totals_add(activity, "waiting", workload->scaler.waiting);
    totals_add(activity, "active", workload->scaler.active);
    const char *failure = workload->load_backoff.message;
    failure = failure ? failure : workload_holdup(workload);
    if (workload_is_replacing(workload) && failure)
        json_object_set_new(activity, "replaceError", json_text(slice_of(failure)));
    else if (workload_is_replacing(workload))
        json_object_set_new(activity, "replacing", json_true());

    add_problems(workload, json_at(activity, "problems"));
    if (workload->unforkable)
        add_text(json_at(activity, "notes"),
                 xasprintf("revision %" PRId64
                           " cannot be forked, so each instance loads afresh: %s",
                           workload->revision.number, workload->unforkable));

    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        json_array_append_new(json_at(activity, "instances"), describe_instance(instance));
    if (workload->standby && ledger_is_frozen(workload->standby))
        json_array_append_new(json_at(activity, "frozen"), describe_frozen(workload->standby));
}

json_t *activity_of_function(const struct function *function)
{
    static const struct function unknown;
    function = function ? function : &unknown;

    json_t *activity = json_pack("{si si sb s[] s[] s[] s[]}", "waiting", 0, "active", 0,
                                 "replacing", false, "problems", "notes", "instances", "frozen");
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        add_workload(workload, activity);
    canary_add_figures(function, activity);
    history_describe(function, activity);
    return activity;
}

/* NULL if there is nothing to show. */
static json_t *summarize(const struct function *function)
{
    AUTO_JSON json_t *summary = json_object();
    AUTO_JSON json_t *problems = json_array();
    bool is_quiet = true;
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node) {
        totals_add(summary, "instances", (int64_t)workload->instances.length);
        totals_add(summary, "frozen", workload->standby && ledger_is_frozen(workload->standby));
        totals_add(summary, "waiting", workload->scaler.waiting);
        totals_add(summary, "active", workload->scaler.active);
        add_problems(workload, problems);
        is_quiet &= workload->cells.length == 0 && workload->scaler.waiting == 0;
    }
    json_object_set(summary, "problem", json_array_get(problems, 0));
    return is_quiet && json_array_size(problems) == 0 ? NULL : take_ptr(&summary);
}

json_t *activity_of_node(const struct executor *executor, const char *namespace)
{
    json_t *functions = json_object();
    MAP_FOR_EACH(entry, &executor->functions) {
        const struct function *function = entry->value;
        if (!namespace || strcmp(function->namespace, namespace) == 0)
            json_object_set_new(functions, function->uid, summarize(function));
    }
    if (namespace)
        return json_pack("{so}", "functions", functions);

    json_t *node =
        json_pack("{s{sI sI} so}", "memory", "budgetBytes", (json_int_t)executor->ledger->limit,
                  "usedBytes", (json_int_t)ledger_in_use(executor->ledger), "functions", functions);
    if (executor->ledger->limit == DRIVER_ANY_MEMORY)
        json_object_del(json_at(node, "memory"), "budgetBytes");
    executor->ops->describe(executor->driver, node);
    return node;
}
