/* The triggers that send events: schedules, and the topics of Kafka and NATS. */
#include "base/text.h"
#include "compat/kubeless/translate.h"

#define HEADERS "spec.delivery.request.headers"

struct draft *kubeless_draft_trigger(struct foreign *foreign, const char *type)
{
    struct draft *trigger = draft_new(foreign, KIND_TRIGGER, NULL);
    draft_set_text(trigger, "spec.type", type, NULL);
    return trigger;
}

static void add_function(struct field *name, struct draft *trigger)
{
    const char *native = foreign_native_name(field_owner(name), field_text(name, "", ""));
    draft_append(trigger, "spec.functions", json_string(native), name);
}

void kubeless_read_function_name(struct field *spec, struct draft *trigger)
{
    if (field_required(spec, "function-name"))
        add_function(field_at(spec, "function-name"), trigger);
}

static void set_data_type(struct draft *trigger, const char *headers, const char *type)
{
    draft_set_key(trigger, headers, "content-type", type, NULL);
    draft_set_key(trigger, headers, "event-type", type, NULL);
}

static void describe_events(struct draft *trigger, const char *event_namespace)
{
    draft_set(trigger, "spec.delivery.retries", json_integer(0), NULL);
    draft_set_key(trigger, HEADERS, "event-id", "{ce-id}", NULL);
    draft_set_key(trigger, HEADERS, "event-time", "{ce-time}", NULL);
    draft_set_key(trigger, HEADERS, "event-namespace", event_namespace, NULL);
}

/* Schedules */

void kubeless_translate_cron(struct foreign *foreign)
{
    struct field *spec = field_at(foreign->root, "spec"), *schedule = field_at(spec, "schedule");
    struct draft *trigger = kubeless_draft_trigger(foreign, "cron");
    kubeless_read_function_name(spec, trigger);
    draft_set_text(trigger, "spec.config.schedule", field_required(schedule, ""), schedule);
    describe_events(trigger, "cronjobtrigger.kubeless.io");
    set_data_type(trigger, HEADERS, KUBELESS_OBJECT_TYPE);

    const json_t *payload = field_value(spec, "payload");
    if (!payload) {
        draft_set_text(trigger, "spec.delivery.request.method", "GET", NULL);
        return;
    }
    AUTO_FREE char *text = json_dumps(payload, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS |
                                                   JSON_REAL_PRECISION(15));
    draft_set_text(trigger, "spec.config.payload", text, field_at(spec, "payload"));
}

/* Topics */

/* To pass over one would send events to functions that it leaves out. */
static void read_expression(struct field *expression, struct draft *trigger)
{
    const char *key = field_required(expression, "key");
    const char *value = field_text(expression, "values.0", NULL);
    bool is_in = text_equal(field_text(expression, "operator", NULL), "In");
    if (!is_in || !value || field_has(expression, "values.1"))
        field_fault(expression, "", "is not supported: only In with one value is");
    else if (key)
        draft_set_key(trigger, "spec.selector", key, value, expression);
}

static void read_selector(struct field *selector, struct draft *trigger)
{
    FIELD_FOR_MEMBERS(label, selector, "matchLabels")
        draft_set_key(trigger, "spec.selector", field_key(label), field_text(label, "", ""), label);
    FIELD_FOR_ITEMS(expression, selector, "matchExpressions")
        read_expression(expression, trigger);
    if (!json_at(draft_object(trigger), "spec.selector"))
        draft_set_key(trigger, "spec.selector", LABEL_IMPORTED_FROM, KUBELESS, NULL);
}

/* With no broker, it reads the built-in topic of the same name. */
static struct draft *draft_subscription(struct foreign *foreign, const char *broker_type,
                                        const char *event_namespace)
{
    struct field *topic = field_at(foreign->root, "spec.topic");
    struct draft *trigger = kubeless_draft_trigger(foreign, broker_type ?: "queue");
    draft_set_text(trigger, "spec.config.topic", field_required(topic, ""), topic);
    read_selector(field_at(foreign->root, "spec.functionSelector"), trigger);
    describe_events(trigger, event_namespace);
    set_data_type(trigger, HEADERS, KUBELESS_OTHER_TYPE);
    set_data_type(trigger, "spec.delivery.request.objectHeaders", KUBELESS_OBJECT_TYPE);
    return trigger;
}

/* Those that were named, or else those that the trigger has already; or NULL. */
static json_t *find_brokers(const struct foreign *foreign, const char *named, const char *field)
{
    return named ? json_text(slice_of(named)) : json_incref(json_at(foreign->stored, field));
}

static void mention_built_in_topic(struct foreign *foreign, const char *flag)
{
    field_notice(foreign->root, "spec.topic",
                 "is read from the built-in queue; name a broker with --%s", flag);
}

/* The label function: NAME, unless the selector says more, or other functions are known to bear it.
 */
static struct field *lone_function(struct foreign *foreign)
{
    struct field *selector = field_at(foreign->root, "spec.functionSelector");
    struct field *name = field_member(field_at(selector, "matchLabels"), "function");
    if (!field_has(name, "") || field_has(selector, "matchExpressions"))
        return NULL;
    FIELD_FOR_MEMBERS(label, selector, "matchLabels")
        if (!text_equal(field_key(label), "function") &&
            !text_equal(field_key(label), "created-by"))
            return NULL;

    const char *wanted = field_text(name, "", "");
    size_t position = 0;
    for (struct foreign *f; (f = foreign_next(foreign, &platform_kubeless, "Function", &position));)
        if (text_equal(f->namespace, foreign->namespace) && !text_equal(f->name, wanted) &&
            text_equal(field_text(f->root, "metadata.labels.function", NULL), wanted))
            return NULL;
    return name;
}

/* A group of the same name goes on from the offsets that Kubeless committed. A selector's groups
 * cannot have such names, so one that stands for a single function gives way to it. */
static void join_kafka_group(struct foreign *foreign, struct draft *trigger)
{
    struct field *topic = field_at(foreign->root, "spec.topic"), *function = lone_function(foreign);
    draft_set_text(trigger, "spec.config.start", "latest", NULL);
    if (!function) {
        field_notice(foreign->root, "spec.functionSelector",
                     "each function gets a new consumer group, which starts at the topic's end");
        return;
    }
    AUTO_FREE char *group = xasprintf("%s_%s_%s_%s", foreign->namespace, foreign->name,
                                      field_text(function, "", ""), field_text(topic, "", ""));
    draft_set_text(trigger, "spec.config.group", group, topic);
    json_object_del(json_at(draft_object(trigger), "spec"), "selector");
    add_function(function, trigger);
}

void kubeless_translate_kafka(struct foreign *foreign)
{
    json_t *brokers = find_brokers(foreign, foreign->options->kafka_brokers, "spec.config.brokers");
    struct draft *trigger =
        draft_subscription(foreign, brokers ? "kafka" : NULL, "kafkatriggers.kubeless.io");
    draft_set_key(trigger, HEADERS, "event-topic", field_text(foreign->root, "spec.topic", ""),
                  NULL);
    if (!brokers) {
        mention_built_in_topic(foreign, "kafka-brokers");
        return;
    }
    draft_set(trigger, "spec.config.brokers", brokers, NULL);
    join_kafka_group(foreign, trigger);
}

void kubeless_translate_nats(struct foreign *foreign)
{
    json_t *servers = find_brokers(foreign, foreign->options->nats_servers, "spec.config.servers");
    struct draft *trigger =
        draft_subscription(foreign, servers ? "nats" : NULL, "natstriggers.kubeless.io");
    if (!servers) {
        mention_built_in_topic(foreign, "nats-servers");
        return;
    }
    draft_set(trigger, "spec.config.servers", servers, NULL);
    draft_set_text(trigger, "spec.config.mode", "core", NULL);
}
