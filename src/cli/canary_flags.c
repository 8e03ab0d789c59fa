#include "cli/canary_flags.h"

#include "base/text.h"
#include "cli/function_flags.h"
#include "model/patch.h"

#define FIELD "spec.canary"

const struct flag canary_flags[] = {
    {"canary", .help = "Give new revisions their calls in steps, until --unset canary"},
    {"canary-steps", "PERCENT,...", "Their shares before 100 (10,25,50)", FIELD ".steps"},
    {"canary-interval", "DURATION", "The least time at each step (1m)", FIELD ".interval"},
    {"canary-min-calls", "N", "The fewest calls that a step is judged on (20)", FIELD ".minCalls"},
    {"canary-max-errors", "PERCENT", "Failed calls, beyond the old revision's (5)",
     FIELD ".maxErrors"},
    {"canary-max-slowdown", "FACTOR", "p90 latency, over the old revision's (2)",
     FIELD ".maxSlowdown"},
    {"canary-max-latency", "DURATION", "p90 latency (no limit)", FIELD ".maxLatency"},
    {"canary-deadline", "DURATION", "Roll back if a step is still unjudged by then (never)",
     FIELD ".deadline"},
    {0},
};

/* An item of a list is named by its index. */
static bool names_field(const char *text, const char *field)
{
    size_t length = strlen(field);
    return strncmp(text, field, length) == 0 && (!text[length] || text[length] == '.');
}

const struct flag *canary_flag_for(const char *text)
{
    for (const struct flag *flag = canary_flags; flag->name; flag++) {
        if (text_equal(text, flag->name))
            return flag;
        if (flag->field &&
            (names_field(text, flag->field) || names_field(text, flag->field + strlen("spec."))))
            return flag;
    }
    return NULL;
}

bool canary_flags_given(const struct arguments *arguments)
{
    for (const struct flag *flag = canary_flags; flag->name; flag++)
        if (arguments_has(arguments, flag->name))
            return true;
    return false;
}

int canary_flags_apply(const struct arguments *arguments, const json_t *existing, json_t *patch,
                       struct error *err)
{
    if (arguments_unset(arguments, "canary")) {
        if (canary_flags_given(arguments))
            return usage_error(err, "--unset canary cannot go with --canary or its settings");
        patch_set(patch, FIELD, json_null());
        return 0;
    }
    if (arguments_has(arguments, "canary"))
        patch_set(patch, FIELD, json_object());
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        const struct flag *unset =
            text_equal(given->flag->name, "unset") ? canary_flag_for(given->value) : NULL;
        if (unset && json_at(existing, unset->field))
            patch_set(patch, unset->field, json_null());
    }
    return 0;
}
