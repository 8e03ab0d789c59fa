#include "model/canary.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/scalar.h"
#include "model/specs.h"

enum {
    DEFAULT_MIN_CALLS = 20,
    DEFAULT_MAX_ERRORS = 5,
    DEFAULT_MAX_SLOWDOWN = 2,
    MOST_SLOWDOWN = 1000000,
    SHORTEST_INTERVAL_MS = 100,
    FRACTION = 1000, /* parse functions give whole numbers, so these give thousandths */
};

static int parse_thousandths(const char *text, char unit, double least, double most, int64_t *ret)
{
    size_t length = strlen(text);
    AUTO_FREE char *digits = xstrndup(text, length - (length && text[length - 1] == unit));
    double number;
    if (scalar_parse_number(digits, &number) < 0 || number < least || number > most)
        return -EINVAL;
    *ret = (int64_t)(number * FRACTION + 0.5);
    return 0;
}

static int parse_percentage(const char *text, int64_t *ret, struct error *err)
{
    if (parse_thousandths(text, '%', 0, CANARY_WHOLE, ret) < 0)
        return error_say(err, -EINVAL, "must be a percentage from 0 to 100, such as 5%%");
    return 0;
}

static int parse_factor(const char *text, int64_t *ret, struct error *err)
{
    if (parse_thousandths(text, 'x', 1, MOST_SLOWDOWN, ret) < 0)
        return error_say(err, -EINVAL, "must be a factor from 1 to %d, such as 1.5", MOST_SLOWDOWN);
    return 0;
}

/* The last step is always the whole, so it is stored as if it had been left out. */
static int check_steps(json_t *steps, struct fault *fault)
{
    json_int_t last = 0;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_int_t step = json_integer_value(json_array_get(steps, i));
        if (step <= last)
            return fault_say(fault, "", "must rise, such as 10,25,50");
        last = step;
    }
    if (last == CANARY_WHOLE && json_array_size(steps) == 1)
        return fault_say(fault, "", "needs a step below 100");
    if (last == CANARY_WHOLE)
        json_array_remove(steps, json_array_size(steps) - 1);
    if (json_array_size(steps) >= CANARY_MOST_STEPS)
        return fault_say(fault, "", "may have at most %d steps below 100", CANARY_MOST_STEPS - 1);
    return 0;
}

static const struct schema a_step = {.type = SCHEMA_INTEGER, .min = 1, .max = CANARY_WHOLE};

const struct schema canary_fields[] = {
    {"steps", SCHEMA_LIST, .item = &a_step, .max = CANARY_WHOLE, .check = check_steps},
    SPEC_DURATION("interval", SHORTEST_INTERVAL_MS, 0),
    {"minCalls", SCHEMA_INTEGER, .min = 1, .max = 1000000000},
    {"maxErrors", SCHEMA_AMOUNT, .parse = parse_percentage},
    {"maxSlowdown", SCHEMA_AMOUNT, .parse = parse_factor},
    SPEC_DURATION("maxLatency", 1, SPEC_LONGEST_WAIT_MS),
    SPEC_DURATION("deadline", 1, 0),
    {0},
};

static double fraction_at(const json_t *given, const char *name,
                          int (*parse)(const char *text, int64_t *ret, struct error *err),
                          int64_t fallback)
{
    return (double)scalar_amount_at(given, name, parse, fallback * FRACTION) / FRACTION;
}

struct canary_rules canary_rules_read(const json_t *function)
{
    const json_t *given = json_at(function, "spec.canary");
    struct canary_rules rules = {
        .steps = {10, 25, 50, CANARY_WHOLE},
        .interval_ms = scalar_amount_at(given, "interval", duration_parse, MINUTE_MS),
        .min_calls = json_int_at(given, "minCalls", DEFAULT_MIN_CALLS),
        .max_errors =
            fraction_at(given, "maxErrors", parse_percentage, DEFAULT_MAX_ERRORS) / CANARY_WHOLE,
        .max_slowdown = fraction_at(given, "maxSlowdown", parse_factor, DEFAULT_MAX_SLOWDOWN),
        .max_latency_ms = scalar_amount_at(given, "maxLatency", duration_parse, 0),
        .deadline_ms = scalar_amount_at(given, "deadline", duration_parse, 0),
    };
    const json_t *steps = json_at(given, "steps");
    size_t count = MIN(json_array_size(steps), (size_t)CANARY_MOST_STEPS - 1);
    for (size_t i = 0; i < count; i++)
        rules.steps[i] = json_integer_value(json_array_get(steps, i));
    if (count)
        rules.steps[count] = CANARY_WHOLE;
    return rules;
}

int64_t canary_next_weight(const struct canary_rules *rules, int64_t weight)
{
    for (size_t i = 0; i < CANARY_MOST_STEPS; i++)
        if (rules->steps[i] > weight)
            return rules->steps[i];
    return CANARY_WHOLE;
}

static const char *const phase_names[] = {
    [CANARY_PENDING] = "Pending",
    [CANARY_RUNNING] = "Running",
    [CANARY_PROMOTED] = "Promoted",
    [CANARY_ROLLED_BACK] = "RolledBack",
};

struct canary_status canary_status_read(const json_t *function)
{
    const json_t *given = json_at(function, "status.canary");
    struct canary_status status = {
        .revision = json_int_at(given, "revision", 0),
        .weight = json_int_at(given, "weight", 0),
        .reason = json_text_at(given, "reason", ""),
        .message = json_text_at(given, "message", ""),
    };
    for (size_t phase = CANARY_PENDING; given && phase < ARRAY_LEN(phase_names); phase++)
        if (text_equal(json_text_at(given, "phase", NULL), phase_names[phase]))
            status.phase = (enum canary_phase)phase;
    return status;
}

json_t *canary_status_patch(const struct canary_status *status)
{
    return json_pack("{sI ss sI ss so}", "revision", (json_int_t)status->revision, "phase",
                     phase_names[status->phase], "weight", (json_int_t)status->weight, "reason",
                     status->reason, "message", json_text(slice_of(status->message)));
}
