#include "model/trigger_type.h"

#include "base/text.h"
#include "model/config_key.h"
#include "model/guards.h"
#include "model/name.h"
#include "model/route.h"
#include "model/scalar.h"
#include "model/suggest.h"
#include "model/trigger.h"

static const char *name_of(const json_t *type)
{
    return json_text_at(type, "metadata.name", "");
}

/* Whether value is text, or is a list that has it. */
static bool holds(const json_t *value, const char *text)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (text_equal(json_string_value(json_array_get(value, i)), text))
            return true;
    return text_equal(json_string_value(value), text);
}

/* Config */

static int refuse_key(const json_t *type, const char *name, struct fault *fault)
{
    if (config_key_find(json_at(type, "spec.secretKeys"), name))
        return fault_say(fault, name, "belongs in a Secret, which spec.secret then names");

    struct suggestion suggestion = {.typed = name};
    AUTO_BUFFER struct buffer valid = {0};
    size_t i;
    const json_t *key;
    json_array_foreach(json_at(type, "spec.config"), i, key) {
        suggest_offer(&suggestion, json_text_at(key, "name", ""));
        buffer_printf(&valid, "%s%s", i ? ", " : "", json_text_at(key, "name", ""));
    }
    if (suggestion.best)
        return fault_say(fault, name, "unknown key; did you mean \"%s\"?", suggestion.best);
    return fault_say(fault, name, "unknown key; type %s has %s", name_of(type),
                     valid.length ? buffer_string(&valid) : "none");
}

static int check_key(const json_t *key, const json_t *given, json_t *config, struct fault *fault)
{
    const char *name = json_text_at(key, "name", "");
    const json_t *value = json_object_get(given, name);
    AUTO_JSON json_t *tidy = NULL;
    if (value && !json_is_null(value) && config_key_check(key, value, &tidy, fault) < 0)
        return fault_within(fault, name);

    bool absent = !tidy || (json_is_array(tidy) && json_array_size(tidy) == 0) ||
                  (json_is_object(tidy) && json_object_size(tidy) == 0);
    if (json_bool_at(key, "required", false) && (absent || holds(tidy, "")))
        return fault_say(fault, name, "is required");
    if (!absent)
        json_object_set(config, name, tidy);
    return 0;
}

static int check_route(json_t *config, struct fault *fault)
{
    /* A prefix is a path of its own, or says whether path is one. */
    bool is_prefix;
    if (scalar_parse_boolean(json_text_at(config, "prefix", ""), &is_prefix) == 0)
        json_object_set_new(config, "prefix", json_boolean(is_prefix));

    const char *key;
    struct error err;
    return route_check(config, &key, &err) < 0 ? fault_say(fault, key, "%s", err.message) : 0;
}

/* Fills config, which starts empty, from what was given. */
static int check_config(const json_t *type, const json_t *given, json_t *config,
                        struct fault *fault)
{
    if (given && !json_is_object(given))
        return fault_say(fault, "", "must be a mapping");

    /* Unknown keys come first: a misspelt one would otherwise be reported as a missing one. */
    const json_t *keys = json_at(type, "spec.config");
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)given, name, value)
        if (!config_key_find(keys, name))
            return refuse_key(type, *name ? name : "\"\"", fault);

    for (size_t i = 0; i < json_array_size(keys); i++)
        if (check_key(json_array_get(keys, i), given, config, fault) < 0)
            return -EINVAL;
    return text_equal(name_of(type), TRIGGER_TYPE_HTTP) ? check_route(config, fault) : 0;
}

/* Delivery */

/* For a type with no guarantees, whose caller waits for the one answer. */
static int check_direct(const json_t *type, const json_t *spec, struct fault *fault)
{
    static const char *const unusable[] = {"selector", "delivery"};

    for (size_t i = 0; i < ARRAY_LEN(unusable); i++)
        if (json_at(spec, unusable[i]))
            return fault_say(fault, unusable[i], "a trigger of type %s takes none", name_of(type));
    if (json_array_size(json_at(spec, "functions")) > 1)
        return fault_say(fault, "functions", "a trigger of type %s takes at most 1", name_of(type));
    struct guards guards;
    return text_equal(name_of(type), TRIGGER_TYPE_HTTP) ? guards_parse(spec, &guards, fault) : 0;
}

static const char *guarantee_of(const json_t *type, const json_t *trigger)
{
    return trigger_policy(trigger, type).at_most_once ? "at-most-once" : "at-least-once";
}

/* Whether the key names what the trigger receives from, among the topics that it publishes to. */
static bool is_input(const json_t *type, const json_t *key)
{
    bool built_in = text_equal(json_text_at(key, "type", NULL), "topic");
    if (!json_bool_at(type, "spec.ownTopics", false))
        return built_in;
    return !built_in &&
           json_bool_at(key, "receives", text_equal(json_text_at(key, "name", NULL), "topic"));
}

static int check_output(const json_t *type, const json_t *config, const char *topic,
                        struct fault *fault)
{
    fault->field[0] = '\0';
    if (!json_bool_at(type, "spec.ownTopics", false) && name_check_topic(topic, &fault->error) < 0)
        return -EINVAL;

    size_t i;
    const json_t *key;
    json_array_foreach(json_at(type, "spec.config"), i, key) {
        const char *name = json_text_at(key, "name", "");
        if (is_input(type, key) && holds(json_object_get(config, name), topic))
            return fault_say(fault, "", "is also the trigger's %s, so it would feed itself", name);
    }
    return 0;
}

static int check_delivery(const json_t *type, const json_t *trigger, const json_t *config,
                          struct fault *fault)
{
    static const char *const outputs[] = {"spec.delivery.replyTopic",
                                          "spec.delivery.deadLetterTopic"};

    const char *guarantee = guarantee_of(type, trigger);
    if (!holds(json_at(type, "spec.guarantees"), guarantee))
        return fault_say(fault, "spec.delivery.guarantee", "type %s cannot give %s", name_of(type),
                         guarantee);

    for (size_t i = 0; i < ARRAY_LEN(outputs); i++) {
        const char *topic = json_text_at(trigger, outputs[i], NULL);
        if (topic && check_output(type, config, topic, fault) < 0)
            return fault_within(fault, outputs[i]);
    }
    return 0;
}

/* Rules */

/* The field of the trigger that is a key of its config, which may be NULL. The caller frees it. */
static char *config_field(const char *key)
{
    return xasprintf("spec.config%s%s", key ? "." : "", key ?: "");
}

static int check_rule(const json_t *rule, const json_t *config, const char *guarantee,
                      struct fault *fault)
{
    const char *reason = json_text_at(rule, "reason", "");
    if (json_bool_at(rule, "refuse", false)) {
        AUTO_FREE char *field =
            config_field(json_object_iter_key(json_object_iter(json_at(rule, "when"))));
        return fault_say(fault, field, "%s", reason);
    }

    size_t i;
    const json_t *key;
    json_array_foreach(json_at(rule, "requires"), i, key) {
        AUTO_FREE char *field = config_field(json_string_value(key));
        if (!json_object_get(config, json_string_value(key)))
            return fault_say(fault, field, "is required: %s", reason);
    }

    if (json_at(rule, "guarantees") && !holds(json_at(rule, "guarantees"), guarantee))
        return fault_say(fault, "spec.delivery.guarantee", "cannot be %s: %s", guarantee, reason);
    return 0;
}

int trigger_type_check(const json_t *type, json_t *trigger, struct fault *fault)
{
    json_t *spec = json_at(trigger, "spec");
    AUTO_JSON json_t *tidy = json_object();
    if (check_config(type, json_at(spec, "config"), tidy, fault) < 0)
        return fault_within(fault, "spec.config");
    if (json_object_size(tidy))
        json_object_set(spec, "config", tidy);
    else
        json_object_del(spec, "config");

    AUTO_JSON json_t *config = trigger_config(trigger, type);
    size_t position = 0;
    for (const json_t *rule; (rule = trigger_next_rule(type, config, &position));)
        if (check_rule(rule, config, guarantee_of(type, trigger), fault) < 0)
            return -EINVAL;

    if (json_at(spec, "secret") && !json_at(type, "spec.secretKeys"))
        return fault_say(fault, "spec.secret", "a trigger of type %s takes none", name_of(type));
    if (json_at(type, "spec.guarantees"))
        return check_delivery(type, trigger, config, fault);
    return check_direct(type, spec, fault) < 0 ? fault_within(fault, "spec") : 0;
}
