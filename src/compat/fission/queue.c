/* A MessageQueueTrigger, whether Fission's own consumer or a KEDA connector served it. */
#include "base/text.h"
#include "compat/fission/fission.h"
#include "compat/kubernetes.h"
#include "http/percent.h"

/* Stands in a stored original for the user and password of a URL. */
#define HIDDEN_LOGIN "***"

#define OWN_DEAD_LETTER "request returned failure: {status}"
#define KEDA_DEAD_LETTER                                                                      \
    "{\"FunctionHTTPRequest\":{\"Message\":{json:body},\"HTTPEndpoint\":{json:function},"     \
    "\"Headers\":{json:headers}},\"FunctionHTTPResponse\":{\"ResponseBody\":{json:response}," \
    "\"StatusCode\":{json:status},\"ErrorString\":{json:error}}}"

struct queue {
    struct foreign *trigger;
    struct field *spec, *metadata;
    bool is_keda;
    const struct foreign *secret; /* the one that it names, if that is given with it */
    const json_t *earlier;        /* the stored Trigger, if it stands in for that Secret */
};

static void copy_setting(const struct queue *queue, const char *from, struct draft *draft,
                         const char *path)
{
    draft_set_text(draft, path, field_text(queue->metadata, from, NULL),
                   field_at(queue->metadata, from));
}

/* A connector takes what the metadata says over the trigger's own topic. */
static void set_topic(const struct queue *queue, const char *key, struct draft *draft,
                      const char *path)
{
    struct field *topic = field_at(queue->metadata, key);
    if (!field_has(topic, "") || !queue->is_keda)
        topic = field_at(queue->spec, "topic");
    const char *name = field_required(topic, "");
    field_skip_if(queue->metadata, "topic", name);
    draft_set_text(draft, path, name, topic);
}

static struct draft *decline(const struct queue *queue, const char *path, const char *reason)
{
    field_warn(queue->spec, path, "%s, so the trigger is left out", reason);
    field_skip(queue->spec, "");
    return NULL;
}

/* A setting that KEDA takes from the metadata, or else from the trigger's Secret if that is given.
 */
static const char *find_setting(const struct queue *queue, const char *key)
{
    const char *secret = queue->secret ? kubernetes_secret_value(queue->secret, key) : NULL;
    return field_text(queue->metadata, key, secret);
}

static bool knows_server(const struct queue *queue, const char *key)
{
    return find_setting(queue, key) || queue->earlier;
}

/* A stored Secret cannot be read, so what it said when it was given still holds. */
static void inherit(const json_t *trigger, const char *path, struct draft *draft)
{
    if (json_at(trigger, path) && !json_at(draft_object(draft), path))
        draft_set(draft, path, json_deep_copy(json_at(trigger, path)), NULL);
}

/* Brokers. Each starts the trigger, or gives NULL after a warning. */

static void read_kafka_security(const struct queue *queue, struct draft *draft)
{
    static const char *const mechanisms[][2] = {{"plaintext", "PLAIN"},
                                                {"scram_sha256", "SCRAM-SHA-256"},
                                                {"scram_sha512", "SCRAM-SHA-512"}};
    const char *sasl = find_setting(queue, "sasl");
    for (size_t i = 0; i < ARRAY_LEN(mechanisms); i++)
        if (text_equal(sasl, mechanisms[i][0]))
            draft_set_text(draft, "spec.config.saslMechanism", mechanisms[i][1], NULL);
    if (sasl && !text_equal(sasl, "none") &&
        !json_at(draft_object(draft), "spec.config.saslMechanism"))
        field_warn(queue->metadata, "sasl", "is not honoured: only PLAIN and SCRAM are supported");
    if (text_equal(find_setting(queue, "tls"), "enable"))
        draft_set(draft, "spec.config.tls", json_true(), NULL);
    inherit(queue->earlier, "spec.config.saslMechanism", draft);
    inherit(queue->earlier, "spec.config.tls", draft);
}

static struct draft *start_kafka(const struct queue *queue)
{
    const char *brokers =
        field_text(queue->metadata, "bootstrapServers", queue->trigger->options->kafka_brokers);
    const json_t *stored = foreign_stored(queue->trigger, KIND_TRIGGER);
    bool has_brokers = brokers || json_at(stored, "spec.config.brokers");
    struct draft *draft = fission_trigger_new(queue->trigger, has_brokers ? "kafka" : "queue");
    set_topic(queue, "topic", draft, "spec.config.topic");
    if (!has_brokers) {
        field_notice(queue->spec, "messageQueueType",
                     "no brokers are named, so its topics are those of the built-in queue; name "
                     "some with --kafka-brokers");
        return draft;
    }
    draft_set_text(draft, "spec.config.brokers", brokers,
                   field_at(queue->metadata, "bootstrapServers"));
    inherit(stored, "spec.config.brokers", draft);
    copy_setting(queue, "consumerGroup", draft, "spec.config.group");
    copy_setting(queue, "offsetResetPolicy", draft, "spec.config.start");
    read_kafka_security(queue, draft);
    if (!field_has(queue->metadata, "consumerGroup") &&
        !field_has(queue->metadata, "offsetResetPolicy"))
        field_notice(queue->spec, "topic",
                     "a new consumer group reads it from the start, unless "
                     "metadata.offsetResetPolicy is latest");
    return draft;
}

static json_t *decode(struct slice text)
{
    AUTO_BUFFER struct buffer decoded = {0};
    return json_text(percent_decode(text, &decoded) == 0 ? buffer_slice(&decoded) : text);
}

/* A Secret with an empty spec keeps its values, which is what a hidden login asks for. */
static void keep_login(const struct queue *queue, struct slice login, struct draft *draft)
{
    struct draft *secret = draft_new(queue->trigger, KIND_SECRET, "login");
    draft_set_text(draft, "spec.secret", json_text_at(draft_object(secret), "metadata.name", NULL),
                   NULL);
    if (slice_equal(login, SLICE(HIDDEN_LOGIN)))
        return;
    draft_set(secret, "spec.data.username", decode(slice_split(&login, ':')), NULL);
    draft_set(secret, "spec.data.password", decode(login), NULL);
}

static void inherit_server(const struct queue *queue, struct draft *draft, const char *path)
{
    inherit(queue->earlier, path, draft);
    inherit(queue->earlier, "spec.config.vhost", draft);
    inherit(queue->earlier, "spec.config.tls", draft);
    if (foreign_stored(queue->trigger, KIND_SECRET))
        keep_login(queue, SLICE(HIDDEN_LOGIN), draft);
}

/* Takes apart [SCHEME://][LOGIN@]SERVER[/PATH], puts the server at path, and returns the rest. */
static struct slice read_server(const struct queue *queue, const char *key, struct draft *draft,
                                const char *path)
{
    const char *url = find_setting(queue, key);
    if (!url) {
        inherit_server(queue, draft, path);
        return SLICE("");
    }
    const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
    const char *at = strrchr(start, '@');
    struct field *cause = field_at(queue->metadata, key);
    if (at) {
        keep_login(queue, (struct slice){start, (size_t)(at - start)}, draft);
        if (field_has(cause, ""))
            field_redact(cause, "",
                         json_sprintf("%.*s" HIDDEN_LOGIN "%s", (int)(start - url), url, at));
    }
    struct slice rest = slice_of(at ? at + 1 : start);
    draft_set(draft, path, json_text(slice_split(&rest, '/')), cause);
    if (slice_starts_with(slice_of(url), SLICE("amqps:")) ||
        slice_starts_with(slice_of(url), SLICE("tls:")))
        draft_set(draft, "spec.config.tls", json_true(), NULL);
    return rest;
}

static struct draft *start_rabbitmq(const struct queue *queue)
{
    if (!knows_server(queue, "host"))
        return decline(queue, "metadata.host", "is neither here nor in a Secret given with it");
    struct draft *draft = fission_trigger_new(queue->trigger, "amqp");
    struct slice vhost = read_server(queue, "host", draft, "spec.config.server");
    if (vhost.length)
        draft_set(draft, "spec.config.vhost", decode(vhost), NULL);
    copy_setting(queue, "vhostName", draft, "spec.config.vhost");
    set_topic(queue, "queueName", draft, "spec.config.queue");
    return draft;
}

static struct draft *start_redis(const struct queue *queue)
{
    if (!knows_server(queue, "address"))
        return decline(queue, "metadata.address", "is neither here nor in a Secret given with it");
    struct draft *draft = fission_trigger_new(queue->trigger, "redis");
    read_server(queue, "address", draft, "spec.config.server");
    set_topic(queue, "listName", draft, "spec.config.topic");
    draft_set_text(draft, "spec.config.mode", "list", NULL);
    copy_setting(queue, "databaseIndex", draft, "spec.config.database");
    copy_setting(queue, "enableTLS", draft, "spec.config.tls");
    return draft;
}

static struct draft *start_jetstream(const struct queue *queue)
{
    if (!knows_server(queue, "natsServer"))
        return decline(queue, "metadata.natsServer",
                       "is neither here nor in a Secret given with it");
    struct draft *draft = fission_trigger_new(queue->trigger, "nats");
    read_server(queue, "natsServer", draft, "spec.config.servers");
    set_topic(queue, "topic", draft, "spec.config.topic");
    copy_setting(queue, "stream", draft, "spec.config.stream");
    copy_setting(queue, "consumer", draft, "spec.config.group");
    field_skip_if(queue->metadata, "account", "$G");
    return draft;
}

static struct draft *start(const struct queue *queue)
{
    static const struct {
        const char *type;
        struct draft *(*start)(const struct queue *queue);
    } brokers[] = {
        {"kafka", start_kafka},
        {"rabbitmq", start_rabbitmq},
        {"redis", start_redis},
        {"nats-jetstream", start_jetstream},
    };
    const char *type = field_text(queue->spec, "messageQueueType", "kafka");
    for (size_t i = 0; i < ARRAY_LEN(brokers); i++)
        if (text_equal(type, brokers[i].type))
            return brokers[i].start(queue);
    AUTO_FREE char *reason = xasprintf("%.80s is not supported", type);
    return decline(queue, "messageQueueType", reason);
}

/* Delivery */

static void add_headers(const struct queue *queue, struct draft *draft)
{
    static const struct {
        const char *field, *own, *keda;
    } headers[] = {
        {"contentType", "Content-Type", "Content-Type"},
        {"topic", "X-Fission-MQTrigger-Topic", "KEDA-Topic"},
        {"respTopic", "X-Fission-MQTrigger-RespTopic", "KEDA-Response-Topic"},
        {"errorTopic", "X-Fission-MQTrigger-ErrorTopic", "KEDA-Error-Topic"},
    };
    for (size_t i = 0; i < ARRAY_LEN(headers); i++) {
        struct field *field = field_at(queue->spec, headers[i].field);
        fission_trigger_add_header(draft, queue->is_keda ? headers[i].keda : headers[i].own,
                                   field_text(field, "", NULL), field);
    }
    if (queue->is_keda)
        fission_trigger_add_header(draft, "KEDA-Source-Name", queue->trigger->name, NULL);
}

static void read_delivery(const struct queue *queue, struct draft *draft)
{
    struct field *retries = field_at(queue->spec, "maxRetries");
    struct field *replies = field_at(queue->spec, "respTopic");
    struct field *errors = field_at(queue->spec, "errorTopic");
    draft_set(draft, "spec.delivery.retries", json_integer(MAX(field_int(retries, "", 0), 0)),
              retries);
    draft_set_text(draft, "spec.delivery.backoff", "1ms", NULL);
    draft_set_text(draft, "spec.delivery.maxBackoff", "1ms", NULL);
    draft_set_text(draft, "spec.delivery.replyTopic", field_text(replies, "", NULL), replies);
    draft_set_text(draft, "spec.delivery.deadLetterTopic", field_text(errors, "", NULL), errors);
    if (!queue->is_keda)
        draft_append(draft, "spec.delivery.successStatuses", json_integer(200), NULL);
    if (!field_has(errors, ""))
        return;
    draft_set(draft, "spec.delivery.deadLetterFormat",
              queue->is_keda
                  ? json_pack("{ss}", "body", KEDA_DEAD_LETTER)
                  : json_pack("{ss s{ss ss}}", "body", OWN_DEAD_LETTER, "headers", "MessageSource",
                              "{topic}", "RecycleCounter", "{attempts}"),
              NULL);
}

static void decline_scaling(const struct queue *queue)
{
    static const struct {
        const char *field;
        int64_t usual;
    } settings[] = {
        {"pollingInterval", 30},
        {"cooldownPeriod", 300},
        {"minReplicaCount", 0},
        {"maxReplicaCount", 100},
    };
    for (size_t i = 0; i < ARRAY_LEN(settings); i++)
        if (field_int(queue->spec, settings[i].field, 0) != settings[i].usual)
            field_decline(queue->spec, settings[i].field,
                          "one consumer always runs, and the function scales");
}

void fission_translate_queue(struct foreign *trigger)
{
    struct field *spec = field_at(trigger->root, "spec");
    const char *kind = field_text(spec, "mqtkind", "fission");
    struct queue queue = {trigger, spec, field_at(spec, "metadata"), text_equal(kind, "keda")};
    if (!queue.is_keda && !text_equal(kind, "fission"))
        field_fault(spec, "mqtkind", "must be keda or fission");
    const char *secret = field_text(spec, "secret", NULL);
    const struct foreign *found =
        foreign_find(trigger, &platform_kubernetes, "Secret", trigger->namespace, secret ?: "");
    if (found && found->given)
        queue.secret = found;
    else if (secret)
        queue.earlier = foreign_stored(trigger, KIND_TRIGGER);
    struct draft *draft = start(&queue);
    if (!draft)
        return;

    if (secret && !json_at(draft_object(draft), "spec.secret")) {
        draft_set_text(draft, "spec.secret", foreign_native_name(trigger, secret),
                       field_at(spec, "secret"));
        field_notice(spec, "secret",
                     "the keys that are read are username, password, ca.crt, tls.crt and tls.key; "
                     "sasl and tls too, if it is applied with this trigger");
    }
    add_headers(&queue, draft);
    read_delivery(&queue, draft);
    decline_scaling(&queue);
}
