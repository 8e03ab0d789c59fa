#include "model/trigger.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/name.h"
#include "model/scalar.h"

enum {
    DEFAULT_RETRIES = 3,
    DEFAULT_BACKOFF_MS = SECOND_MS,
    DEFAULT_LONGEST_BACKOFF_MS = 5 * 60 * SECOND_MS,
    DEFAULT_CONCURRENCY = 64,
    DEFAULT_BATCH_WAIT_MS = 100,
    SMALLEST_WINDOW = 256,
    LARGEST_WINDOW = 16384,
};

json_t *trigger_config(const json_t *trigger, const json_t *type)
{
    json_t *config = json_object();
    size_t i;
    json_t *field;
    json_array_foreach(json_at(type, "spec.config"), i, field)
        json_object_set(config, json_text_at(field, "name", ""), json_at(field, "default"));
    json_object_update(config, json_at(trigger, "spec.config"));
    return config;
}

static bool rule_applies(const json_t *rule, const json_t *config)
{
    const char *key;
    json_t *wanted;
    json_object_foreach(json_at(rule, "when"), key, wanted) {
        const json_t *value = json_object_get(config, key);
        AUTO_FREE char *text = scalar_to_text(value);
        AUTO_FREE char *wanted_text = scalar_to_text(wanted);
        if (!value || !(text_equal(wanted_text, "*") || text_equal(wanted_text, text)))
            return false;
    }
    return true;
}

const json_t *trigger_next_rule(const json_t *type, const json_t *config, size_t *position)
{
    const json_t *rules = json_at(type, "spec.rules");
    while (*position < json_array_size(rules)) {
        const json_t *rule = json_array_get(rules, (*position)++);
        if (rule_applies(rule, config))
            return rule;
    }
    return NULL;
}

static const char *default_guarantee(const json_t *trigger, const json_t *type)
{
    AUTO_JSON json_t *config = trigger_config(trigger, type);
    size_t position = 0;
    for (const json_t *rule; (rule = trigger_next_rule(type, config, &position));)
        if (json_at(rule, "guarantees"))
            return json_string_value(json_array_get(json_at(rule, "guarantees"), 0));
    return json_string_value(json_array_get(json_at(type, "spec.guarantees"), 0));
}

struct delivery_policy trigger_policy(const json_t *trigger, const json_t *type)
{
    const json_t *given = json_at(trigger, "spec.delivery");
    const char *guarantee = json_text_at(given, "guarantee", default_guarantee(trigger, type));
    struct delivery_policy policy = {
        .at_most_once = text_equal(guarantee, "at-most-once"),
        .retries = json_int_at(given, "retries", DEFAULT_RETRIES),
        .backoff_ms = scalar_amount_at(given, "backoff", duration_parse, DEFAULT_BACKOFF_MS),
        .concurrency = json_int_at(given, "concurrency", DEFAULT_CONCURRENCY),
        .batch_size = json_int_at(given, "batch.size", 0),
        .batch_wait_ms =
            scalar_amount_at(given, "batch.wait", duration_parse, DEFAULT_BATCH_WAIT_MS),
        .reply_topic = json_text_at(given, "replyTopic", NULL),
        .dead_letter_topic = json_text_at(given, "deadLetterTopic", NULL),
        .request = json_at(given, "request"),
        .success_statuses = json_at(given, "successStatuses"),
        .dead_letter_format = json_at(given, "deadLetterFormat"),
    };
    policy.longest_backoff_ms = scalar_amount_at(
        given, "maxBackoff", duration_parse, MAX(policy.backoff_ms, DEFAULT_LONGEST_BACKOFF_MS));
    if (policy.at_most_once)
        policy.retries = 0;
    return policy;
}

size_t trigger_window(const struct delivery_policy *policy)
{
    int64_t running = policy->concurrency * MAX(policy->batch_size, 1);
    return (size_t)CLAMP(4 * running, SMALLEST_WINDOW, LARGEST_WINDOW);
}

bool trigger_fans_out(const json_t *trigger)
{
    return json_at(trigger, "spec.selector") ||
           json_array_size(json_at(trigger, "spec.functions")) > 1;
}

static struct slice function_of(const char *target)
{
    return (struct slice){target, strcspn(target, "@")};
}

/* The entry of spec.functions for a function, or NULL. */
static const char *find_listed(const json_t *trigger, struct slice function)
{
    size_t i;
    json_t *target;
    json_array_foreach(json_at(trigger, "spec.functions"), i, target)
        if (slice_equal(function_of(json_string_value(target)), function))
            return json_string_value(target);
    return NULL;
}

static const char *first_target(const json_t *trigger)
{
    const char *listed = json_string_value(json_array_get(json_at(trigger, "spec.functions"), 0));
    return listed ?: json_object_iter_key(json_object_iter(json_at(trigger, "spec.split")));
}

/* The caller owns the result. */
static json_t *lane_of(const json_t *trigger, const char *target)
{
    struct slice function = function_of(target);
    json_t *given =
        json_object_getn(json_at(trigger, "status.lanes"), function.data, function.length);
    return json_incref(given) ?: json_text(function);
}

const char *trigger_function(const json_t *trigger, const char *lane)
{
    const char *function;
    json_t *given;
    json_object_foreach(json_at(trigger, "status.lanes"), function, given)
        if (text_equal(json_string_value(given), lane))
            return function;
    struct error ignored;
    return name_check(lane, &ignored) == 0 ? lane : first_target(trigger) ?: "";
}

static bool has_labels(const json_t *labels, const json_t *wanted)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)wanted, key, value)
        if (!json_equal(json_object_get(labels, key), value))
            return false;
    return true;
}

bool trigger_selects(const json_t *trigger, const json_t *labels)
{
    const json_t *selector = json_at(trigger, "spec.selector");
    return selector && labels && has_labels(labels, selector);
}

json_t *trigger_lanes(const json_t *trigger, const json_t *labels)
{
    json_t *lanes = json_array();
    if (json_at(trigger, "spec.split"))
        json_array_append_new(lanes, lane_of(trigger, first_target(trigger)));

    size_t i;
    json_t *value;
    json_array_foreach(json_at(trigger, "spec.functions"), i, value)
        json_array_append_new(lanes, lane_of(trigger, json_string_value(value)));

    const json_t *selector = json_at(trigger, "spec.selector");
    const char *function;
    json_object_foreach(selector ? (json_t *)labels : NULL, function, value)
        if (has_labels(value, selector))
            json_array_append_new(lanes, lane_of(trigger, function));
    return lanes;
}

/* FNV-1a, then mixed: ids often differ only in their last digits. It must be the same everywhere.
 */
static uint64_t hash_id(const char *id)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *id; id++)
        hash = (hash ^ (unsigned char)*id) * 0x100000001b3;
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
    return hash >> 32;
}

static const char *pick_share(const json_t *split, const char *event_id)
{
    const char *target;
    json_t *weight;
    int64_t total = 0;
    json_object_foreach((json_t *)split, target, weight)
        total += json_integer_value(weight);

    int64_t point = (int64_t)(hash_id(event_id) % (uint64_t)MAX(total, 1));
    json_object_foreach((json_t *)split, target, weight) {
        point -= json_integer_value(weight);
        if (point < 0)
            return target;
    }
    return "";
}

const char *trigger_target(const json_t *trigger, const char *lane, const char *event_id)
{
    const char *function = trigger_function(trigger, lane);
    const json_t *split = json_at(trigger, "spec.split");
    if (split && slice_equal(function_of(function), function_of(first_target(trigger))))
        return pick_share(split, event_id);
    return find_listed(trigger, slice_of(function)) ?: function;
}

/* Whether next's first function takes over from the only one that old had a lane for. */
static bool is_succession(const json_t *old, const json_t *next)
{
    if (trigger_fans_out(old) || !first_target(next))
        return false;
    struct slice leaver = function_of(first_target(old));
    return !slice_equal(leaver, function_of(first_target(next))) && !find_listed(next, leaver);
}

json_t *trigger_assign_lanes(const json_t *old, const json_t *next)
{
    json_t *lanes = json_copy(json_at(old, "status.lanes")) ?: json_object();
    if (old ? !is_succession(old, next) : !first_target(next))
        return lanes;

    struct slice heir = function_of(first_target(next));
    json_t *lane = old ? lane_of(old, first_target(old)) : json_string(TRIGGER_MAIN_LANE);
    json_object_setn_new(lanes, heir.data, heir.length, lane);
    if (!old)
        return lanes;

    /* Should the leaver come back, it must not meet the heir in a lane of its own name. */
    struct slice leaver = function_of(first_target(old));
    json_object_deln(lanes, leaver.data, leaver.length);
    AUTO_FREE char *name = xstrndup(leaver.data, leaver.length);
    const char *function;
    json_t *given;
    bool is_taken = false;
    json_object_foreach(lanes, function, given)
        is_taken |= text_equal(json_string_value(given), name);
    if (is_taken)
        json_object_set_new(
            lanes, name,
            json_sprintf("%s.%jd", name, (intmax_t)json_int_at(old, "metadata.generation", 0)));
    return lanes;
}
