#include "unit.h"

#include "model/kind.h"
#include "model/trigger_type.h"
#include "model/yaml.h"

#define BROKER                                                                                    \
    "ownTopics: true, guarantees: [at-least-once, at-most-once], secretKeys: [{name: password}]," \
    "config: [{name: servers, type: list, default: 'a,b', pattern: '[^@]+', patternHelp: no @},"  \
    "  {name: topic}, {name: subject, receives: true}, {name: note, type: multiline},"            \
    "  {name: mode, choices: [durable, core], default: durable}, {name: tls, type: boolean},"     \
    "  {name: qos, type: integer, min: 0, max: 1}, {name: offset, type: integer},"                \
    "  {name: idle, type: duration, min: 1s, max: 1h}, {name: peers, type: list}],"               \
    "rules: [{when: {mode: core}, guarantees: [at-most-once], reason: nothing is kept},"          \
    "  {when: {tls: true}, refuse: true, reason: no TLS here},"                                   \
    "  {when: {peers: '*', mode: durable}, requires: [topic], reason: peers share one}]"

#define CLOCK                                                                           \
    "guarantees: [at-least-once], config: [{name: at, type: schedule, required: true}," \
    "  {name: zone, type: timezone}, {name: also, type: topic}]"

static int check_object(const char *kind, const char *spec, json_t **ret, struct fault *fault)
{
    AUTO_FREE char *text =
        xasprintf("{apiVersion: kaon/v1, kind: %s, metadata: {name: t}, spec: {%s}}", kind, spec);
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (yaml_read("test", slice_of(text), &file, &err) < 0)
        fail_msg("%s", err.message);
    return kind_check_object(file.documents[0].value, OBJECT_FROM_API, ret, fault);
}

static int check_trigger(const char *type_spec, const char *fields, json_t **ret,
                         struct fault *fault)
{
    AUTO_JSON json_t *type = NULL;
    if (check_object("TriggerType", type_spec, &type, fault) < 0)
        fail_msg("%s", fault->error.message);
    AUTO_FREE char *spec = xasprintf("type: t, functions: [f], %s", fields);
    int r = check_object("Trigger", spec, ret, fault);
    return r < 0 ? r : trigger_type_check(type, *ret, fault);
}

static void assert_stored_as(const char *type, const char *fields, const char *config)
{
    AUTO_JSON json_t *trigger = NULL;
    struct fault fault;
    if (check_trigger(type, fields, &trigger, &fault) < 0)
        fail_msg("%s", fault.error.message);
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, json_at(trigger, "spec.config") ?: json_null());
    assert_string_equal(buffer_string(&text), config);
}

static void assert_refused(const char *type, const char *fields, const char *message)
{
    AUTO_JSON json_t *trigger = NULL;
    struct fault fault;
    assert_int_equal(check_trigger(type, fields, &trigger, &fault), -EINVAL);
    assert_contains(fault.error.message, message);
}

static void assert_invalid(const char *kind, const char *spec, const char *message)
{
    AUTO_JSON json_t *object = NULL;
    struct fault fault;
    assert_int_equal(check_object(kind, spec, &object, &fault), -EINVAL);
    assert_contains(fault.error.message, message);
}

TEST(values_are_typed_and_defaults_are_not_stored)
{
    assert_stored_as(BROKER, "config: {}", "null");
    assert_stored_as(BROKER, "config: {topic: null, peers: []}", "null");
    assert_stored_as(BROKER, "config: {qos: '1', tls: no, servers: 'x, y', topic: 7, offset: -3}",
                     "{\"servers\":[\"x\",\"y\"],\"topic\":\"7\",\"tls\":false,\"qos\":1,"
                     "\"offset\":-3}");
    assert_stored_as(BROKER, "config: {note: \"a\\nb\"}", "{\"note\":\"a\\nb\"}");
}

TEST(a_bad_key_or_value_is_named)
{
    assert_refused(BROKER, "config: {topik: a}",
                   "config.topik: unknown key; did you mean \"topic\"");
    assert_refused(CLOCK, "config: {wwwwww: a}", "type t has at, zone, also");
    assert_refused(BROKER, "config: {password: a}", "config.password: belongs in a Secret");
    assert_refused(BROKER, "config: [a]", "spec.config: must be a mapping");
    assert_refused(BROKER, "config: {mode: fast}", "config.mode: must be durable or core");
    assert_refused(BROKER, "config: {qos: 2}", "config.qos: must be at most 1");
    assert_refused(BROKER, "config: {idle: 5ms}", "config.idle: must be at least 1s");
    assert_refused(BROKER, "config: {servers: [a, u@b]}", "spec.config.servers.1: no @");
    assert_refused(BROKER, "config: {topic: \"a\\nb\"}", "config.topic: must not hold control");
    assert_refused(CLOCK, "", "spec.config.at: is required");
    assert_refused(CLOCK, "config: {at: '61 * * * *'}", "spec.config.at: ");
    assert_refused(CLOCK, "config: {at: '@daily', zone: Mars/Olympus}", "spec.config.zone: ");
    assert_refused(CLOCK, "config: {at: '@daily', also: a/b}", "is not a valid topic");
    assert_refused("config: [{name: a, required: true}]", "config: {a: ''}", "a: is required");
}

TEST(a_pattern_cannot_hold_up_the_server)
{
    assert_refused("config: [{name: a, pattern: '(a+)+[bc]'}]",
                   "config: {a: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}",
                   "must match");
}

TEST(rules_give_their_reasons)
{
    assert_stored_as(BROKER, "config: {mode: core}", "{\"mode\":\"core\"}");
    assert_refused(BROKER, "config: {mode: core}, delivery: {guarantee: at-least-once}",
                   "spec.delivery.guarantee: cannot be at-least-once: nothing is kept");
    assert_refused(BROKER, "config: {tls: yes}", "spec.config.tls: no TLS here");
    assert_refused(BROKER, "config: {peers: [a]}", "config.topic: is required: peers share one");
    assert_refused(CLOCK, "config: {at: '@daily'}, delivery: {guarantee: at-most-once}",
                   "type t cannot give at-most-once");
}

TEST(a_trigger_cannot_feed_itself)
{
    assert_refused(BROKER, "config: {topic: a}, delivery: {replyTopic: a}", "feed itself");
    assert_refused(BROKER, "config: {subject: a}, delivery: {deadLetterTopic: a}", "feed itself");
    assert_refused(CLOCK, "config: {at: '@daily', also: a}, delivery: {replyTopic: a}",
                   "spec.delivery.replyTopic: is also the trigger's also");
    assert_refused(CLOCK, "config: {at: '@daily'}, delivery: {replyTopic: a/b}", "valid topic");
    assert_stored_as(BROKER, "delivery: {replyTopic: a/b}", "null");
}

TEST(a_type_refuses_what_it_has_no_use_for)
{
    assert_refused("", "delivery: {retries: 1}", "spec.delivery: a trigger of type t takes none");
    assert_refused(CLOCK, "config: {at: '@daily'}, secret: s", "spec.secret: ");
}

TEST(a_trigger_has_one_kind_of_target)
{
    assert_invalid("Trigger", "type: t", "spec.functions: is required");
    assert_invalid("Trigger", "type: t, functions: [a], split: {a: 1}", "give only one");
    assert_invalid("Trigger", "type: t, functions: [a@1, b, a@2]", "has a twice");
    assert_invalid("Trigger", "type: t, split: {a: 0}", "a share above 0");
    assert_invalid("Trigger", "type: t, split: {a: -1, b: 2}", "split.a: must be at least 0");
    assert_invalid("Trigger", "type: t, functions: [a], delivery: {backoff: 1m, maxBackoff: 1s}",
                   "maxBackoff: must not be below");
    assert_invalid("Trigger", "type: t, functions: [a], delivery: {batch: {wait: 1s}}",
                   "batch.size: is required");
}

TEST(a_type_must_make_sense)
{
    const char *kind = "TriggerType";
    assert_invalid(kind, "config: [{name: a}, {name: a}]", "config.1.name: \"a\" is listed twice");
    assert_invalid(kind, "config: [{name: a, type: float}]", "config.0.type: must be one of text");
    assert_invalid(kind, "config: [{name: a, pattern: '('}]", "is not a valid regex");
    assert_invalid(kind, "config: [{name: a, choices: [x], default: y}]", "config.0.default: ");
    assert_invalid(kind, "config: [{name: a, min: 1}]", "only for an integer or a duration");
    assert_invalid(kind, "config: [{name: a, type: integer, min: 2, max: 1}]", "above max");
    assert_invalid(kind, "rules: [{when: {a: 1}, refuse: true, reason: r}]", "has no key \"a\"");
    assert_invalid(kind, "rules: [{reason: r}]", "spec.rules.0: must have guarantees");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_typed_and_defaults_are_not_stored),
        cmocka_unit_test(a_bad_key_or_value_is_named),
        cmocka_unit_test(a_pattern_cannot_hold_up_the_server),
        cmocka_unit_test(rules_give_their_reasons),
        cmocka_unit_test(a_trigger_cannot_feed_itself),
        cmocka_unit_test(a_type_refuses_what_it_has_no_use_for),
        cmocka_unit_test(a_trigger_has_one_kind_of_target),
        cmocka_unit_test(a_type_must_make_sense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
