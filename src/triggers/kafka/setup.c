#include "triggers/kafka/setup.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/text.h"
#include "triggers/remote/options.h"

/* A list of these ends with a NULL name. A NULL value leaves the default. */
struct property {
    const char *name, *value;
};

static const struct property common_properties[] = {
    {"client.id", "kaon"},
    {"socket.keepalive.enable", "true"},
    {"socket.nagle.disable", "true"},
    {"socket.timeout.ms", "15000"},
    {"reconnect.backoff.max.ms", "2000"},
    {0},
};

static const struct property consumer_properties[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    /* Gives the position in a partition that is empty, or ends in a transaction's marker. */
    {"enable.partition.eof", "true"},
    /* Also how long the group waits in a rebalance for a running call. */
    {"max.poll.interval.ms", "3600000"},
    /* How soon a new topic or partition is found. */
    {"topic.metadata.refresh.interval.ms", "5000"},
    /* The limits of each partition's queue. One that was full may not be refilled for a second, so
     * it has to hold more than a second's work. */
    {"queued.min.messages", "10000"},
    {"queued.max.messages.kbytes", "4096"},
    {"max.partition.fetch.bytes", "262144"},
    {"fetch.wait.max.ms", "250"},
    {"statistics.interval.ms", "500"},
    {0},
};

static const struct property producer_properties[] = {
    {"enable.idempotence", "true"},
    {"acks", "all"},
    /* The partition's next call waits for this reply. */
    {"linger.ms", "0"},
    {"message.timeout.ms", "25000"},
    {"topic.metadata.propagation.max.ms", "5000"},
    /* The broker's limit is the one that counts. */
    {"message.max.bytes", "100000000"},
    /* A key goes to the same partition as with the Java client. */
    {"partitioner", "murmur2_random"},
    {0},
};

static int set_properties(rd_kafka_conf_t *conf, const struct property *list, struct error *err)
{
    char reason[512];
    for (; list->name; list++)
        if (list->value && rd_kafka_conf_set(conf, list->name, list->value, reason, sizeof reason))
            return error_say(err, -EINVAL, "%s", reason);
    return 0;
}

static int set_certificates(rd_kafka_conf_t *conf, const struct source_options *options, bool tls,
                            struct error *err)
{
    static const struct {
        const char *key;
        rd_kafka_cert_type_t type;
    } kinds[] = {
        {"ca.crt", RD_KAFKA_CERT_CA},
        {"tls.crt", RD_KAFKA_CERT_PUBLIC_KEY},
        {"tls.key", RD_KAFKA_CERT_PRIVATE_KEY},
    };
    if (!options_secret(options->secret, "tls.crt") != !options_secret(options->secret, "tls.key"))
        return error_say(err, -EINVAL, "the secret needs both tls.crt and tls.key, or neither");

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        const char *pem = options_secret(options->secret, kinds[i].key);
        if (!pem)
            continue;
        if (!tls)
            return error_say(err, -EINVAL, "the secret has %s, which needs tls=true", kinds[i].key);
        char reason[512];
        if (rd_kafka_conf_set_ssl_cert(conf, kinds[i].type, RD_KAFKA_CERT_ENC_PEM, pem, strlen(pem),
                                       reason, sizeof reason))
            return error_say(err, -EINVAL, "the secret's %s: %s", kinds[i].key, reason);
    }
    return 0;
}

static int set_security(rd_kafka_conf_t *conf, const struct source_options *options,
                        struct error *err)
{
    bool tls = json_bool_at(options->config, "tls", false);
    const char *mechanism = json_text_at(options->config, "saslMechanism", NULL);
    const char *username = options_secret(options->secret, "username");
    const char *password = options_secret(options->secret, "password");
    if (mechanism && (!username || !password))
        return error_say(err, -EINVAL, "saslMechanism needs a secret with username and password");
    if (!mechanism && username)
        return error_say(err, -EINVAL, "the secret has a username, which needs a saslMechanism");

    const char *open_protocol = tls ? "ssl" : "plaintext";
    const char *login_protocol = tls ? "sasl_ssl" : "sasl_plaintext";
    const struct property properties[] = {
        {"security.protocol", mechanism ? login_protocol : open_protocol},
        {"ssl.endpoint.identification.algorithm", tls ? "https" : NULL},
        {"sasl.mechanism", mechanism},
        {"sasl.username", username},
        {"sasl.password", password},
        {0},
    };
    int r = set_properties(conf, properties, err);
    return r < 0 ? r : set_certificates(conf, options, tls, err);
}

static int set_cluster(rd_kafka_conf_t *conf, const struct source_options *options,
                       struct error *err)
{
    AUTO_BUFFER struct buffer brokers = {0};
    size_t i;
    json_t *broker;
    json_array_foreach(json_at(options->config, "brokers"), i, broker)
        buffer_printf(&brokers, "%s%s", i ? "," : "", json_string_value(broker));

    const struct property properties[] = {{"bootstrap.servers", buffer_string(&brokers)}, {0}};
    int r = set_properties(conf, properties, err);
    if (r == 0)
        r = set_properties(conf, common_properties, err);
    return r < 0 ? r : set_security(conf, options, err);
}

/* A short session, and not static membership, is what frees a dead controller's partitions. A
 * static member would keep them when it is stopped, and come back to an assignment that may be
 * stale. */
static int set_group(rd_kafka_conf_t *conf, const struct source_options *options, struct error *err)
{
    int64_t session_ms = options_duration_ms(options->config, "sessionTimeout");
    AUTO_FREE char *group = options_group(options);
    AUTO_FREE char *session = xasprintf("%d", (int)session_ms);
    AUTO_FREE char *heartbeat = xasprintf("%d", (int)MIN(session_ms / 6, 3 * SECOND_MS));
    const struct property properties[] = {
        {"group.id", group},
        {"session.timeout.ms", session},
        {"heartbeat.interval.ms", heartbeat},
        {"auto.offset.reset", json_text_at(options->config, "start", NULL)},
        {0},
    };
    return set_properties(conf, properties, err);
}

static int create(rd_kafka_type_t type, const struct source_options *options,
                  const struct property *extras, rd_kafka_t **ret, struct error *err)
{
    bool consumes = type == RD_KAFKA_CONSUMER;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    int events = consumes ? RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_STATS : RD_KAFKA_EVENT_DR;
    rd_kafka_conf_set_events(conf, events | RD_KAFKA_EVENT_ERROR);

    int r = set_cluster(conf, options, err);
    if (r == 0)
        r = set_properties(conf, consumes ? consumer_properties : producer_properties, err);
    if (r == 0 && extras)
        r = set_properties(conf, extras, err);
    if (r == 0 && consumes)
        r = set_group(conf, options, err);
    rd_kafka_t *kafka = r < 0 ? NULL : rd_kafka_new(type, conf, err->message, sizeof err->message);
    if (!kafka) {
        rd_kafka_conf_destroy(conf);
        return -EINVAL;
    }
    *ret = kafka;
    return 0;
}

int setup_consumer(const struct source_options *options, rd_kafka_t **ret, struct error *err)
{
    return create(RD_KAFKA_CONSUMER, options, NULL, ret, err);
}

int setup_producer(const struct source_options *options, rd_kafka_t **ret, struct error *err)
{
    return create(RD_KAFKA_PRODUCER, options, NULL, ret, err);
}

int setup_single_producer(const struct source_options *options, rd_kafka_t **ret, struct error *err)
{
    static const struct property extras[] = {{"batch.num.messages", "1"}, {0}};
    return create(RD_KAFKA_PRODUCER, options, extras, ret, err);
}

void setup_wakeup(rd_kafka_queue_t *queue, int event_fd)
{
    const uint64_t one = 1;
    rd_kafka_queue_io_event_enable(queue, event_fd, &one, sizeof one);

    /* Only a queue that was empty signals, and a refused connection may have filled it already. */
    eventfd_write(event_fd, one);
}
