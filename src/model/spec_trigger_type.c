/* The schema of a TriggerType's spec. */
#include "model/config_key.h"
#include "model/specs.h"

static const struct schema a_guarantee = {.type = SCHEMA_TEXT, .choices = spec_guarantees};

static int check_distinct(json_t *keys, struct fault *fault)
{
    size_t i;
    const json_t *key;
    json_array_foreach(keys, i, key) {
        const char *name = json_text_at(key, "name", "");
        AUTO_FREE char *field = xasprintf("%zu.name", i);
        if (config_key_find(keys, name) != key)
            return fault_say(fault, field, "\"%s\" is listed twice", name);
    }
    return 0;
}

static const struct schema secret_key_fields[] = {
    {"name", SCHEMA_TEXT, .required = true, .check_text = name_check_file},
    {"help", SCHEMA_TEXT, .check_text = spec_check_line},
    {0},
};

static const struct schema a_secret_key = {.type = SCHEMA_RECORD, .fields = secret_key_fields};

/* Rules */

static const struct schema rule_fields[] = {
    {"when", SCHEMA_MAP, .check_key = name_check_label, .item = &spec_line},
    SPEC_LIST_OF("guarantees", &a_guarantee),
    SPEC_LIST_OF("requires", &spec_line),
    {"refuse", SCHEMA_BOOLEAN},
    {"reason", SCHEMA_TEXT, .required = true, .check_text = spec_check_filled_line},
    {0},
};

static const struct schema a_rule = {.type = SCHEMA_RECORD, .fields = rule_fields};

static int check_rule(const json_t *keys, const json_t *rule, struct fault *fault)
{
    if (!json_at(rule, "guarantees") && !json_at(rule, "requires") && !json_at(rule, "refuse"))
        return fault_say(fault, "", "must have guarantees, requires or refuse");

    const char *name;
    json_t *value;
    json_object_foreach(json_at(rule, "when"), name, value)
        if (!config_key_find(keys, name))
            return fault_say(fault, "when", "config has no key \"%s\"", name);
    size_t i;
    json_array_foreach(json_at(rule, "requires"), i, value)
        if (!config_key_find(keys, json_string_value(value)))
            return fault_say(fault, "requires", "config has no key \"%s\"",
                             json_string_value(value));
    return 0;
}

/* The whole */

static int check_type(json_t *spec, struct fault *fault)
{
    size_t i;
    const json_t *rule;
    json_array_foreach(json_at(spec, "rules"), i, rule) {
        AUTO_FREE char *step = xasprintf("rules.%zu", i);
        if (check_rule(json_at(spec, "config"), rule, fault) < 0)
            return fault_within(fault, step);
    }
    return 0;
}

static const struct schema type_fields[] = {
    {"summary", SCHEMA_TEXT, .check_text = spec_check_line},
    {"example", SCHEMA_TEXT, .check_text = spec_check_line},
    {"config", SCHEMA_LIST, .item = &config_key_schema, .max = SPEC_LONGEST_LIST,
     .check = check_distinct},
    {"secretKeys", SCHEMA_LIST, .item = &a_secret_key, .max = SPEC_LONGEST_LIST,
     .check = check_distinct},
    SPEC_LIST_OF("guarantees", &a_guarantee),
    {"ownTopics", SCHEMA_BOOLEAN},
    SPEC_LIST_OF("rules", &a_rule),
    {0},
};

const struct schema spec_of_trigger_type = {
    .type = SCHEMA_RECORD, .fields = type_fields, .check = check_type};
