/* The schema of a Trigger's spec, as far as it is the same for every type: see trigger_type.h. */
#include "base/map.h"
#include "base/text.h"
#include "http/message.h"
#include "model/event.h"
#include "model/placeholders.h"
#include "model/scalar.h"
#include "model/specs.h"

enum {
    MOST_RETRIES = 1000000,
    MOST_CONCURRENCY = 10000,
    LARGEST_BATCH = 10000,
    HEAVIEST_SHARE = 1000000,
    LONGEST_FORMAT = 4096,
};

const char *const spec_guarantees[] = {"at-least-once", "at-most-once", NULL};

/* Whom it calls */

static int check_functions(json_t *targets, struct fault *fault)
{
    AUTO_MAP struct map seen = {0};
    size_t i;
    json_t *target;
    json_array_foreach(targets, i, target) {
        struct slice rest = slice_of(json_string_value(target));
        struct slice function = slice_split(&rest, '@');
        if (map_put(&seen, function, target))
            return fault_say(fault, "",
                             "has %.*s twice; use split to share events between revisions",
                             SLICE_ARGS(function));
    }
    return 0;
}

static int check_count(json_t *map, struct fault *fault)
{
    if (json_object_size(map) > SPEC_LONGEST_LIST)
        return fault_say(fault, "", "may have at most %d entries", SPEC_LONGEST_LIST);
    return 0;
}

static int check_split(json_t *split, struct fault *fault)
{
    int64_t total = 0;
    const char *target;
    json_t *weight;
    json_object_foreach(split, target, weight)
        total += json_integer_value(weight);
    if (json_object_size(split) && total == 0)
        return fault_say(fault, "", "must give some function a share above 0");
    return check_count(split, fault);
}

static const struct schema a_target = {.type = SCHEMA_TEXT, .check_text = name_check_target};
static const struct schema a_share = {.type = SCHEMA_INTEGER, .max = HEAVIEST_SHARE};

/* How it delivers */

static int check_delivery(json_t *delivery, struct fault *fault)
{
    int64_t first = scalar_amount_at(delivery, "backoff", duration_parse, 0);
    if (first > scalar_amount_at(delivery, "maxBackoff", duration_parse, INT64_MAX))
        return fault_say(fault, "maxBackoff", "must not be below backoff, which is %s",
                         duration_format(first).text);
    return 0;
}

static int check_batch(json_t *batch, struct fault *fault)
{
    if (json_at(batch, "wait") && !json_at(batch, "size"))
        return fault_say(fault, "size", "is required with wait");
    return 0;
}

static const struct schema batch_fields[] = {
    {"size", SCHEMA_INTEGER, .min = 1, .max = LARGEST_BATCH},
    SPEC_DURATION("wait", 0, HOUR_MS),
    {0},
};

static int check_method(const char *text, struct error *err)
{
    return http_is_method(slice_of(text)) ? 0 : error_say(err, -EINVAL, "must be an HTTP method");
}

static int check_path(const char *text, struct error *err)
{
    if (!event_is_path(text))
        return error_say(err, -EINVAL, "must start with / and hold no spaces");
    return spec_check_line(text, err);
}

static int check_header_name(const char *name, struct error *err)
{
    if (!event_may_have_header(slice_of(name)))
        return error_say(err, -EINVAL, "must be a header's name, and not one that is reserved");
    return spec_check_line(name, err);
}

static const struct schema request_fields[] = {
    {"method", SCHEMA_TEXT, .check_text = check_method},
    {"path", SCHEMA_TEXT, .check_text = check_path},
    {"headers", SCHEMA_MAP, .check_key = check_header_name, .item = &spec_line,
     .check = check_count},
    {"objectHeaders", SCHEMA_MAP, .check_key = check_header_name, .item = &spec_line,
     .check = check_count},
    {0},
};

static int check_format(const char *text, struct error *err)
{
    static const char *const names[] = {"attempts", "body",   "error", "function", "headers",
                                        "response", "status", "topic", NULL};
    if (strlen(text) > LONGEST_FORMAT)
        return error_say(err, -EINVAL, "may be at most %d bytes long", LONGEST_FORMAT);
    return placeholders_check(text, names, err);
}

static const struct schema a_format = {.type = SCHEMA_TEXT, .check_text = check_format};

static const struct schema dead_letter_fields[] = {
    {"body", SCHEMA_TEXT, .required = true, .check_text = check_format},
    {"headers", SCHEMA_MAP, .check_key = check_header_name, .item = &a_format,
     .check = check_count},
    {0},
};

static const struct schema a_success = {.type = SCHEMA_INTEGER, .min = 200, .max = 299};

static const struct schema delivery_fields[] = {
    {"guarantee", SCHEMA_TEXT, .choices = spec_guarantees},
    {"retries", SCHEMA_INTEGER, .max = MOST_RETRIES},
    SPEC_DURATION("backoff", 1, SPEC_LONGEST_WAIT_MS),
    SPEC_DURATION("maxBackoff", 1, SPEC_LONGEST_WAIT_MS),
    {"concurrency", SCHEMA_INTEGER, .min = 1, .max = MOST_CONCURRENCY},
    {"batch", SCHEMA_RECORD, .fields = batch_fields, .check = check_batch},
    {"replyTopic", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    {"deadLetterTopic", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    {"deadLetterFormat", SCHEMA_RECORD, .fields = dead_letter_fields},
    {"request", SCHEMA_RECORD, .fields = request_fields},
    SPEC_LIST_OF("successStatuses", &a_success),
    {0},
};

/* The whole */

static int check_trigger(json_t *spec, struct fault *fault)
{
    static const char *const ways[] = {"functions", "selector", "split"};

    const char *given = NULL;
    for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
        if (!json_at(spec, ways[i]))
            continue;
        if (given)
            return fault_say(fault, ways[i], "takes the place of %s; give only one of them", given);
        given = ways[i];
    }
    if (!given)
        return fault_say(fault, "functions", "is required, unless there is a selector or a split");
    return 0;
}

static const struct schema trigger_fields[] = {
    {"type", SCHEMA_TEXT, .required = true, .check_text = name_check},
    {"config", SCHEMA_ANY},
    {"functions", SCHEMA_LIST, .item = &a_target, .max = SPEC_LONGEST_LIST,
     .check = check_functions},
    {"selector", SCHEMA_MAP, .check_key = name_check_label, .item = &spec_line,
     .check = check_count},
    {"split", SCHEMA_MAP, .check_key = name_check_target, .item = &a_share, .check = check_split},
    {"secret", SCHEMA_TEXT, .check_text = name_check},
    {"paused", SCHEMA_BOOLEAN},
    {"delivery", SCHEMA_RECORD, .fields = delivery_fields, .check = check_delivery},
    {0},
};

const struct schema spec_of_trigger = {
    .type = SCHEMA_RECORD, .fields = trigger_fields, .check = check_trigger};
