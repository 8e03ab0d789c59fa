#include "cli/triggers.h"

#include "base/text.h"
#include "cli/routes.h"
#include "model/scalar.h"

enum { LONGEST_VALUE = 40 };

bool trigger_is_route(const json_t *trigger)
{
    return text_equal(json_text_at(trigger, "spec.type", ""), TRIGGER_TYPE_HTTP);
}

bool trigger_is_observed(const json_t *trigger)
{
    return json_int_at(trigger, "status.observedGeneration", 0) >=
           json_int_at(trigger, "metadata.generation", 0);
}

const char *trigger_state(const json_t *trigger)
{
    if (json_bool_at(trigger, "spec.paused", false))
        return "paused";
    if (trigger_is_route(trigger))
        return "serving";

    /* A controller that is still on its first attempt has not confirmed the change yet. */
    const char *state = json_text_at(trigger, "status.connection.state", "connected");
    return trigger_is_observed(trigger) || text_equal(state, "connecting") ? state : "pending";
}

char *trigger_trouble(const json_t *trigger)
{
    const char *state = trigger_state(trigger);
    const char *message = json_text_at(trigger, "status.connection.message", "");
    const char *refusal = json_text_at(trigger, "status.ingress.error", NULL);
    if (refusal)
        return xasprintf("cannot have the Ingress that it asks for: %s", refusal);
    if (text_equal(state, "pending"))
        return xasprintf("has not been taken up yet: is the %s controller running?",
                         json_text_at(trigger, "spec.type", ""));
    if (text_equal(state, "connecting") || text_equal(state, "disconnected"))
        return xasprintf("is not connected, and keeps trying%s%s", *message ? ": " : "", message);
    return NULL;
}

char *config_value_text(const json_t *value)
{
    if (!json_is_array(value) && !json_is_object(value))
        return scalar_to_text(value) ?: xstrdup("");
    struct buffer out = {0};
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)value, key, member)
        buffer_printf(&out, "%s%s:%s", out.length ? "," : "", key, json_string_value(member) ?: "");
    for (size_t i = 0; i < json_array_size(value); i++) {
        AUTO_FREE char *item = scalar_to_text(json_array_get(value, i));
        buffer_printf(&out, "%s%s", i ? "," : "", item ?: "");
    }
    return buffer_take(&out);
}

char *trigger_describe_source(const json_t *trigger)
{
    if (trigger_is_route(trigger))
        return route_describe(trigger);

    struct buffer out = {0};
    const char *key;
    json_t *value;
    json_object_foreach(json_at(trigger, "spec.config"), key, value) {
        AUTO_FREE char *whole = config_value_text(value);
        char text[LONGEST_VALUE + 1];
        text_copy(text, sizeof text, whole);
        const char *quote = strchr(text, ' ') ? "'" : "";
        buffer_printf(&out, "%s%s=%s%s%s%s", out.length ? " " : "", key, quote, text,
                      text_equal(text, whole) ? "" : "...", quote);
    }
    return buffer_take(&out);
}

char *trigger_describe_targets(const json_t *trigger)
{
    struct buffer out = {0};
    size_t i;
    const char *key;
    json_t *value;
    json_array_foreach(json_at(trigger, "spec.functions"), i, value)
        buffer_printf(&out, "%s%s", i ? "," : "", json_string_value(value));
    json_object_foreach(json_at(trigger, "spec.selector"), key, value)
        buffer_printf(&out, "%s%s=%s", out.length ? "," : "", key, json_string_value(value));

    double total = 0;
    json_object_foreach(json_at(trigger, "spec.split"), key, value)
        total += json_number_value(value);
    json_object_foreach(json_at(trigger, "spec.split"), key, value)
        buffer_printf(&out, "%s%s:%.3g%%", out.length ? "," : "", key,
                      100 * json_number_value(value) / total);
    return buffer_take(&out);
}

static bool has_labels(const json_t *function, const json_t *wanted)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)wanted, key, value)
        if (!json_equal(json_object_get(json_at(function, "metadata.labels"), key), value))
            return false;
    return true;
}

json_t *trigger_targets(const json_t *trigger, const json_t *functions)
{
    json_t *targets = json_array(), *value;
    json_array_extend(targets, json_at(trigger, "spec.functions"));
    const char *name;
    json_object_foreach(json_at(trigger, "spec.split"), name, value)
        json_array_append_new(targets, json_string(name));

    const json_t *selector = json_at(trigger, "spec.selector");
    json_object_foreach(selector ? (json_t *)functions : NULL, name, value)
        if (has_labels(value, selector))
            json_array_append_new(targets, json_string(name));
    return targets;
}

struct slice target_function(const json_t *target)
{
    struct slice rest = {json_string_value(target), json_string_length(target)};
    return slice_split(&rest, '@');
}

json_t *triggers_by_function(const json_t *triggers, const json_t *functions)
{
    json_t *index = json_object(), *trigger, *target;
    size_t i, j;
    json_array_foreach(triggers, i, trigger) {
        AUTO_JSON json_t *targets = trigger_targets(trigger, functions);
        json_array_foreach(targets, j, target) {
            struct slice name = target_function(target);
            if (!json_object_getn(index, name.data, name.length))
                json_object_setn_new(index, name.data, name.length, json_array());

            /* A split may name two revisions of one function. */
            json_t *callers = json_object_getn(index, name.data, name.length);
            if (json_array_get(callers, json_array_size(callers) - 1) != trigger)
                json_array_append(callers, trigger);
        }
    }
    return index;
}
