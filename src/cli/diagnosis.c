#include "cli/diagnosis.h"

#include "base/text.h"
#include "cli/outcome.h"
#include "cli/triggers.h"
#include "model/canary.h"
#include "model/revision.h"
#include "model/role.h"
#include "model/trigger.h"

static void add_problem(json_t *problems, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_problem(json_t *problems, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    json_array_append_new(problems, json_text(slice_of(text)));
}

const json_t *situation_load(const struct situation *situation, const json_t *function)
{
    return json_object_get(json_at(situation->node, "functions"),
                           json_text_at(function, "metadata.uid", ""));
}

void diagnose_store(const char *cause, json_t *problems)
{
    add_problem(problems,
                "the store is not answering (%s). Running instances go on serving, but nothing can "
                "be read, changed or queued until it is back",
                cause);
}

void diagnose_queue(const char *cause, json_t *problems)
{
    add_problem(problems,
                "the queue is not answering (%s). Async calls and new events are refused, and "
                "those that it holds wait, until it is back",
                cause);
}

void diagnose_silent_executor(const struct situation *situation, const char *cause,
                              json_t *problems)
{
    add_problem(problems,
                "the executor is not answering (%s). Running instances go on serving, but nothing "
                "can load or start until it is back; %s",
                cause,
                situation->in_cluster ? "the state and the logs of its pods say why"
                                      : "the server's output says why");
}

static void check_named(const json_t *function, enum kind_id id, const json_t *existing,
                        json_t *problems)
{
    const struct kind *kind = &kinds[id];
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(json_at(function, "spec"), kind->plural), i, item) {
        const char *name = json_string_value(item);
        if (!json_object_get(existing, name))
            add_problem(problems,
                        "function %s needs the %s %s, which does not exist: create it with "
                        "\"kaon %s set %s KEY=VALUE%s\"",
                        reference_of(function).name, kind->singular, name, kind->singular, name,
                        namespace_flag(reference_of(function).namespace).text);
    }
}

void diagnose_function(const struct situation *situation, const json_t *function,
                       const json_t *activity, json_t *problems)
{
    const char *name = reference_of(function).name;
    const char *runtime = json_text_at(function, "spec.runtime", "");
    if (!json_object_get(situation->runtimes, runtime))
        add_problem(problems, "function %s needs the runtime %s, which does not exist", name,
                    runtime);
    check_named(function, KIND_SECRET, situation->secrets, problems);
    check_named(function, KIND_CONFIG, situation->configs, problems);

    if (outcome_of(function) == OUTCOME_FAILED) {
        AUTO_FREE char *failure = outcome_explain(function);
        add_problem(problems, "function %s: %s The next deploy tries again.", name, failure);
    }

    struct canary_status canary = canary_status_read(function);
    if (canary.phase == CANARY_ROLLED_BACK)
        add_problem(problems,
                    "function %s: revision %jd was rolled back: %s. Deploy a fix, or give it up "
                    "with \"kaon rollback %s%s\"",
                    name, (intmax_t)canary.revision, canary.message, name,
                    namespace_flag(reference_of(function).namespace).text);

    /* The node's report has only a function's foremost problem. */
    AUTO_JSON json_t *foremost = json_array();
    json_array_append(foremost, json_at(situation_load(situation, function), "problem"));
    size_t i;
    json_t *problem;
    json_array_foreach(activity ? json_at(activity, "problems") : foremost, i, problem)
        add_problem(problems, "function %s: %s", name, json_text_at(problem, "", ""));
}

void diagnose_build(const json_t *function, const json_t *revision, json_t *problems)
{
    const char *hindrance = json_text_at(revision, "status.build.message", NULL);
    if (hindrance && build_is_under_way(revision_build_phase(revision)))
        add_problem(problems, "function %s: its build is waiting: %s", reference_of(function).name,
                    hindrance);
}

static void check_target(const struct situation *situation, const json_t *trigger,
                         const json_t *target, json_t *problems)
{
    struct slice wanted = target_function(target);
    const char *name = reference_of(trigger).name, *text = json_string_value(target);
    const json_t *function = json_object_getn(situation->functions, wanted.data, wanted.length);
    const json_t *progress =
        json_object_getn(json_at(trigger, "status.functions"), wanted.data, wanted.length);
    const char *waiting = json_text_at(progress, "waiting", "");
    int64_t revision = 0;
    text_parse_number(slice_skip(slice_of(text), wanted.length + 1), &revision);

    if (!function)
        add_problem(problems, "trigger %s calls the function %s, which does not exist", name, text);
    else if (revision > json_int_at(function, "status.latestRevision", 0))
        add_problem(problems, "trigger %s calls the revision %s, which does not exist", name, text);
    else if (*waiting && !json_bool_at(trigger, "spec.paused", false) &&
             !json_at(trigger, "spec.split"))
        add_problem(problems, "trigger %s holds back the events for %s: %s", name, text, waiting);
}

/* Its shares have one lane, so only the reason tells which of them is meant. */
static void check_split(const json_t *trigger, json_t *problems)
{
    if (!json_at(trigger, "spec.split") || json_bool_at(trigger, "spec.paused", false))
        return;
    const char *function;
    json_t *progress;
    json_object_foreach(json_at(trigger, "status.functions"), function, progress) {
        const char *waiting = json_text_at(progress, "waiting", "");
        if (*waiting)
            add_problem(problems, "trigger %s holds back events: %s", reference_of(trigger).name,
                        waiting);
    }
}

static bool lacks_controller(const struct situation *situation, const char *type)
{
    /* The program of a type that a user registered is no member. */
    if (!situation->members ||
        !json_bool_at(json_object_get(situation->types, type), "status.installed", false))
        return false;
    AUTO_FREE char *name = xasprintf(ROLE_TRIGGER "%s", type);
    size_t i;
    json_t *member;
    json_array_foreach(situation->members, i, member)
        if (text_equal(json_string_value(member), name))
            return false;
    return true;
}

/* The type whose controller the trigger needs and does not have, or NULL. */
static const char *missing_controller(const struct situation *situation, const json_t *trigger)
{
    const char *type = json_text_at(trigger, "spec.type", "");
    if (trigger_is_route(trigger))
        return NULL;
    if (lacks_controller(situation, type))
        return type;
    bool uses_queue =
        !json_bool_at(json_object_get(situation->types, type), "spec.ownTopics", false);
    return uses_queue && lacks_controller(situation, TRIGGER_TYPE_QUEUE) ? TRIGGER_TYPE_QUEUE
                                                                         : NULL;
}

static void check_source(const struct situation *situation, const json_t *trigger, json_t *problems)
{
    const char *name = reference_of(trigger).name;
    const char *secret = json_text_at(trigger, "spec.secret", NULL);
    AUTO_FREE char *trouble = trigger_trouble(trigger);
    const char *missing = missing_controller(situation, trigger);
    if (secret && !json_object_get(situation->secrets, secret))
        add_problem(problems,
                    "trigger %s needs the secret %s, which does not exist: create it with "
                    "\"kaon secret set %s KEY=VALUE%s\"",
                    name, secret, secret, namespace_flag(reference_of(trigger).namespace).text);
    else if (missing)
        add_problem(problems,
                    "trigger %s needs the %s controller, which is not running: set the chart's "
                    "value triggers.%s.enabled to true, or if it is, look at that controller's pod",
                    name, missing, missing);
    else if (trouble)
        add_problem(problems, "trigger %s %s", name, trouble);
}

void diagnose_trigger(const struct situation *situation, const json_t *trigger,
                      const char *function, json_t *problems)
{
    check_source(situation, trigger, problems);
    AUTO_JSON json_t *targets = trigger_targets(trigger, situation->functions);
    size_t i;
    json_t *target;
    json_array_foreach(targets, i, target)
        if (!function || slice_equal(target_function(target), slice_of(function)))
            check_target(situation, trigger, target, problems);
    check_split(trigger, problems);

    if (json_array_size(targets) == 0) {
        AUTO_FREE char *labels = trigger_describe_targets(trigger);
        add_problem(problems, "trigger %s calls nothing: no function has the labels %s",
                    reference_of(trigger).name, labels);
    }
}

void diagnose_dead_letters(const char *namespace, int64_t count, struct dead_letter_filter filter,
                           json_t *problems)
{
    const char *flag = filter.trigger ? " --trigger " : filter.function ? " --function " : "";
    if (count)
        add_problem(problems, "there %s %s: see \"kaon dead-letters list%s%s%s\"",
                    count == 1 ? "is" : "are", dead_letters_counted(count).text, flag,
                    filter.trigger ?: filter.function ?: "", namespace_flag(namespace).text);
}
