#include "cli/function_flags.h"

#include "base/text.h"
#include "cli/canary_flags.h"
#include "cli/image_flags.h"
#include "cli/write.h"
#include "model/suggest.h"

#define PAIR "KEY=VALUE"

const struct flag function_flags[] = {
    {"runtime", "RUNTIME", "The language (told from the files)", "spec.runtime"},
    {"handler", "HANDLER", "What to call, such as FILE.FUNCTION (told from the files)",
     "spec.handler"},
    {"style", "STYLE", "The calling convention (the runtime's first)", "spec.style"},
    {"env", PAIR, "Set an environment variable", "spec.env", 'e', true},
    {"secret", "SECRET", "Let it read a secret", "spec.secrets", .repeats = true},
    {"config", "CONFIG", "Let it read a config", "spec.configs", .repeats = true},
    {"label", PAIR, "Set a label", "metadata.labels", .repeats = true},
    {"timeout", "DURATION", "The longest that a call may run (30s)", "spec.timeout"},
    {"queue-timeout", "DURATION", "The longest that a call may wait (60s)", "spec.queueTimeout"},
    {"load-timeout", "DURATION", "The longest that loading may take (60s)", "spec.loadTimeout"},
    {"memory", "SIZE", "For each instance (256Mi)", "spec.memory"},
    {"cpu", "CORES", "For each instance (1)", "spec.cpu"},
    {"processes", "N", "Processes and threads in each instance (256)", "spec.processes"},
    {"network", "host|private|none", "What it can reach (the server's, usually host)",
     "spec.network"},
    {"fork", "true|false", "Start instances by forking, where that is safe (true)", "spec.fork"},
    {"no-fork", NULL, "The same as --fork false", "spec.fork", .sets = "false"},
    {"concurrency", "N", "Calls at once in each instance (the runtime's)",
     "spec.scale.concurrency"},
    {"min", "N", "The fewest instances (0)", "spec.scale.min"},
    {"max", "N", "The most instances (20)", "spec.scale.max"},
    {"idle", "DURATION", "How long an idle instance stays (5m)", "spec.scale.idle"},
    {"queue", "N", "Calls that may wait (1000)", "spec.scale.queue"},
    {"metric", "concurrency|rps|backlog|latency", "What to scale on (concurrency)",
     "spec.scale.metric"},
    {"target", "VALUE", "The metric's value to aim for", "spec.scale.target"},
    {"no-build", NULL, "Run the files as they are", "spec.build.skip", .sets = "true"},
    {"build-env", PAIR, "Set a variable for builds only", "spec.build.env", .repeats = true},
    {"build-secret", "SECRET", "Let builds read a secret", "spec.build.secrets", .repeats = true},
    {"build-timeout", "DURATION", "The longest that a build may take (15m)", "spec.build.timeout"},
    {"build-memory", "SIZE", "For a build (2Gi)", "spec.build.memory"},
    {0},
};

static bool is_map(const struct flag *flag)
{
    return text_equal(flag->value, PAIR);
}

/* A merge patch replaces a list whole, so the stored one is carried over. */
static void set_membership(json_t *patch, const json_t *existing, const char *field,
                           const char *name, bool member)
{
    const json_t *list = json_at(json_at(patch, field) ? patch : existing, field);
    json_t *changed = json_array(), *item;
    size_t i;
    json_array_foreach(list, i, item) {
        bool named = text_equal(json_string_value(item), name);
        if (member || !named)
            json_array_append(changed, item);
    }
    if (member)
        json_array_append_new(changed, json_text(slice_of(name))); /* The schema drops a repeat. */
    patch_set(patch, field, changed);
}

static int apply_flag(const struct given_flag *given, const json_t *existing, json_t *patch,
                      struct error *err)
{
    const struct flag *flag = given->flag;
    struct slice key;
    const char *value;
    if (!text_is_utf8(slice_of(given->value)))
        return usage_error(err, "--%s must be UTF-8 text", flag->name);

    if (!flag->value)
        patch_set(patch, flag->field, json_string(flag->sets));
    else if (!flag->repeats)
        patch_set(patch, flag->field, json_string(given->value));
    else if (!is_map(flag))
        set_membership(patch, existing, flag->field, given->value, true);
    else if (pair_split(given->value, &key, &value))
        patch_set_key(patch, flag->field, key, json_string(value));
    else
        return usage_error(err, "--%s needs " PAIR ", not \"%s\"", flag->name, given->value);
    return 0;
}

/* A field goes by its flag's name, its own, or its path: "min", "scale.min", "spec.scale.min".
 * Returns what follows that in text, which is empty or starts with a dot, or NULL. */
static const char *after_field(const struct flag *flag, const char *text)
{
    const char *spellings[] = {flag->field, strchr(flag->field, '.') + 1, flag->name};
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
        size_t length = strlen(spellings[i]);
        if (strncmp(text, spellings[i], length) == 0 && (!text[length] || text[length] == '.'))
            return text + length;
    }
    return NULL;
}

/* Each key is removed by itself, so that "--unset env --env A=1" leaves just that one. */
static void unset_map(json_t *patch, const json_t *existing, const char *field)
{
    const char *key;
    json_t *value;
    json_object_foreach(json_at(existing, field), key, value)
        patch_set_key(patch, field, slice_of(key), json_null());
}

/* key is empty for the whole field, or else starts with a dot. */
static void unset_field(const struct flag *flag, const char *key, const json_t *existing,
                        json_t *patch)
{
    if (is_map(flag) && !*key)
        unset_map(patch, existing, flag->field);
    else if (is_map(flag))
        patch_set_key(patch, flag->field, slice_of(key + 1), json_null());
    else if (*key)
        set_membership(patch, existing, flag->field, key + 1, false);
    else
        patch_set(patch, flag->field, json_null());
}

static void unset_group(const char *group, const json_t *existing, json_t *patch)
{
    AUTO_FREE char *prefix = xasprintf("spec.%s.", group);
    for (const struct flag *flag = function_flags; flag->name; flag++)
        if (slice_starts_with(slice_of(flag->field), slice_of(prefix)))
            unset_field(flag, "", existing, patch);
}

static int unset(const char *text, const json_t *existing, json_t *patch, struct error *err)
{
    const struct flag *of_image = image_flag_for(text);
    if (text_equal(text, "route") || canary_flag_for(text) ||
        (of_image && text_equal(text, of_image->name)))
        return 0;
    if (text_equal(text, "scale") || text_equal(text, "build")) {
        unset_group(text, existing, patch);
        return 0;
    }
    struct suggestion suggestion = {.typed = text};
    for (const struct flag *flag = function_flags; flag->name; flag++) {
        suggest_offer(&suggestion, flag->name);
        const char *rest = after_field(flag, text);
        if (rest && (!*rest || flag->repeats)) {
            unset_field(flag, rest, existing, patch);
            return 0;
        }
    }
    if (suggestion.best)
        return usage_error(err, "--unset: unknown field \"%s\"; did you mean \"%s\"?", text,
                           suggestion.best);
    return usage_error(err, "--unset: unknown field \"%s\"; try timeout, env.KEY or route", text);
}

int function_flags_apply(const struct arguments *arguments, const json_t *existing, json_t *patch,
                         struct error *err)
{
    const struct given_flag *end = arguments->flags + arguments->flag_count;
    int r = 0;
    for (const struct given_flag *given = arguments->flags; given < end && r == 0; given++)
        if (text_equal(given->flag->name, "unset"))
            r = unset(given->value, existing, patch, err);
    for (const struct given_flag *given = arguments->flags; given < end && r == 0; given++)
        if (given->flag->field)
            r = apply_flag(given, existing, patch, err);
    return r;
}

bool arguments_unset(const struct arguments *arguments, const char *field)
{
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (text_equal(given->flag->name, "unset") && text_equal(given->value, field))
            return true;
    }
    return false;
}

const struct flag *function_flag_for(const char *field)
{
    for (const struct flag *flag = function_flags; flag->name; flag++)
        if (after_field(flag, field))
            return flag;
    return NULL;
}
