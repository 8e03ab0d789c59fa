/* The commands that change a trigger: set, pause and resume. */
#include "model/trigger.h"
#include "base/text.h"
#include "cli/absence.h"
#include "cli/output.h"
#include "cli/routes.h"
#include "cli/trigger_flags.h"
#include "cli/trigger_preview.h"
#include "cli/trigger_types.h"
#include "cli/trigger_wait.h"
#include "cli/triggers.h"
#include "cli/write.h"

/* Returns once the change is served. The caller owns *ret, even after a failure. */
static int write_trigger(struct session *session, const struct arguments *arguments,
                         const json_t *patch, json_t **ret, struct error *err)
{
    int r = write_patch(session, patch, WRITE_FOR_REAL, ret, err);
    if (r < 0)
        return trigger_flags_blame(r, err);
    r = session_sync(session, err);
    if (r < 0 || arguments_has(arguments, "no-wait"))
        return r;
    AUTO_JSON json_t *triggers = json_pack("[O]", *ret);
    return triggers_await(session, triggers, err);
}

static void note_absent_functions(struct session *session, const json_t *trigger)
{
    AUTO_JSON json_t *targets = trigger_targets(trigger, NULL);
    size_t i;
    json_t *target;
    json_array_foreach(targets, i, target) {
        const char *name = json_string_value(target);
        const struct kind *kind = &kinds[strchr(name, '@') ? KIND_REVISION : KIND_FUNCTION];
        struct reference reference = session_refer(session, kind->id, name);
        struct error ignored;
        if (session_get(session, reference, "", NULL, &ignored) != -ENOENT)
            continue;
        note("There is no %s %s yet: %s until there is.", kind->singular, name,
             trigger_is_route(trigger) ? "calls will fail" : "its events will wait");
        AUTO_FREE char *nearest =
            kind->id == KIND_FUNCTION ? absence_nearest(session, reference) : NULL;
        if (nearest)
            note("Did you mean \"%s\"?", nearest);
    }
}

static void note_absent_secret(struct session *session, const json_t *trigger)
{
    const char *name = json_text_at(trigger, "spec.secret", NULL);
    struct error ignored;
    if (name && trigger_is_route(trigger) &&
        session_get(session, session_refer(session, KIND_SECRET, name), "", NULL, &ignored) ==
            -ENOENT)
        note("There is no secret %s yet: the route answers 503 until there is.", name);
}

static void note_empty_selection(struct session *session, const json_t *trigger)
{
    if (!json_at(trigger, "spec.selector"))
        return;
    AUTO_FREE char *labels = trigger_describe_targets(trigger);
    AUTO_BUFFER struct buffer query = {0};
    client_add_parameter(&query, "labelSelector", labels);

    AUTO_JSON json_t *list = NULL;
    struct error ignored;
    struct reference functions = session_refer(session, KIND_FUNCTION, NULL);
    if (session_get(session, functions, buffer_string(&query), &list, &ignored) == 0 &&
        json_array_size(json_at(list, "items")) == 0)
        note("No function has the labels %s yet.", labels);
}

static void print_outcome(struct session *session, const json_t *trigger, const json_t *type,
                          const char *effect)
{
    const char *name = reference_of(trigger).name, *state = trigger_state(trigger);
    if (trigger_is_route(trigger)) {
        AUTO_FREE char *url = route_url(session, trigger);
        print("trigger %s %s\n%s", name, effect, url);
    } else if (text_equal(state, effect)) {
        print("trigger %s %s", name, effect);
    } else {
        print("trigger %s %s (%s)", name, effect, state);
    }
    trigger_print_next_runs(trigger, type);
}

static int set_trigger(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = session_open_named(arguments, &session, err);
    if (r != 0)
        return r;

    struct reference reference = session_refer(session, KIND_TRIGGER, arguments->words[0]);
    AUTO_JSON json_t *patch = patch_new(reference);
    AUTO_JSON json_t *existing = NULL;
    r = session_find(session, reference, &existing, err);
    if (r < 0)
        return r;

    const char *type_name = json_text_at(existing, "spec.type", TRIGGER_TYPE_HTTP);
    AUTO_JSON json_t *type =
        trigger_type_fetch(session, arguments_value(arguments, "type", type_name));
    AUTO_JSON json_t *trigger = NULL;
    r = trigger_flags_apply(arguments, existing, type, patch, err);
    if (r == 0)
        r = write_trigger(session, arguments, patch, &trigger, err);
    if (r < 0)
        return r;

    print_outcome(session, trigger, type, write_effect(existing, trigger));
    note_absent_functions(session, trigger);
    note_absent_secret(session, trigger);
    note_empty_selection(session, trigger);
    if (json_int_at(trigger, "spec.delivery.retries", 0) &&
        trigger_policy(trigger, type).at_most_once)
        note("At most once, a failed call is never made again: --retries has no effect.");
    return 0;
}

static int set_paused(const struct arguments *arguments, bool paused, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = session_open_named(arguments, &session, err);
    if (r != 0)
        return r;

    struct reference reference = session_refer(session, KIND_TRIGGER, arguments->words[0]);
    AUTO_JSON json_t *patch = patch_new(reference);
    AUTO_JSON json_t *existing = NULL;
    AUTO_JSON json_t *trigger = NULL;
    patch_set(patch, "spec.paused", paused ? json_true() : json_null());
    r = absence_get(session, reference, &existing, err);
    if (r == 0)
        r = write_trigger(session, arguments, patch, &trigger, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *type = trigger_type_fetch(session, json_text_at(trigger, "spec.type", ""));
    const char *effect = paused ? "paused" : "resumed";
    bool changed = json_bool_at(existing, "spec.paused", false) != paused;
    print_outcome(session, trigger, type, changed ? effect : "unchanged");
    return 0;
}

static int pause_trigger(const struct arguments *arguments, struct error *err)
{
    return set_paused(arguments, true, err);
}

static int resume_trigger(const struct arguments *arguments, struct error *err)
{
    return set_paused(arguments, false, err);
}

static const struct flag wait_flags[] = {
    {"no-wait", .help = "Do not wait for the type's controller"},
    {0},
};

const struct command trigger_set_command = {
    .name = "trigger set",
    .operands = "TRIGGER [KEY=VALUE]...",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .summary = "Create or update a trigger",
    .details =
        "What is not named stays as it was; KEY= removes a key. The keys depend on the type:\n"
        "\"kaon trigger types\" lists the types, and \"--type TYPE --help\" the keys of one.",
    .example = "kaon trigger set nightly --type cron --function hello 'schedule=30 2 * * *'",
    .flags = {trigger_flags, wait_flags, session_flags},
    .run = set_trigger,
    .help = trigger_set_help,
};

const struct command trigger_pause_command = {
    .name = "trigger pause",
    .operands = "TRIGGER",
    .least_words = 1,
    .most_words = 1,
    .summary = "Stop a trigger's calls for now",
    .details = "Calls that have begun run to their end. Events wait in their queue or broker;\n"
               "a route answers 503.",
    .example = "kaon trigger pause nightly",
    .flags = {wait_flags, session_flags},
    .run = pause_trigger,
};

const struct command trigger_resume_command = {
    .name = "trigger resume",
    .operands = "TRIGGER",
    .least_words = 1,
    .most_words = 1,
    .summary = "Let a paused trigger go on",
    .example = "kaon trigger resume nightly",
    .flags = {wait_flags, session_flags},
    .run = resume_trigger,
};
