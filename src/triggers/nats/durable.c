#include "triggers/nats/durable.h"

#include "base/text.h"
#include "triggers/remote/options.h"

/* Marks the consumers that follow their trigger's config. Any other is used as it is. */
#define OWN_DESCRIPTION "Managed by a Kaon trigger"

static const char *subject_of(const struct durable *durable)
{
    return json_text_at(durable->config, "topic", "");
}

static void fail(const struct durable *durable, const char *cause)
{
    inlet_fail(durable->inlet, "consumer %s of stream %s: %s", durable->name, durable->stream,
               cause);
}

/* What an edit of the trigger can change. The caller owns the result. */
static json_t *wanted_settings(const struct durable *durable)
{
    json_int_t ack_wait = options_duration_ms(durable->config, "ackWait") * NANOSECONDS_IN_MS;
    return json_pack("{ss sI}", "filter_subject", subject_of(durable), "ack_wait", ack_wait);
}

/* Each controller bounds what it holds and counts its own attempts, so the server limits neither.
 */
static json_t *first_settings(const struct durable *durable)
{
    bool skips_old = text_equal(json_text_at(durable->config, "start", ""), "latest");
    json_t *settings =
        json_pack("{ss ss ss ss si si}", "durable_name", durable->name, "description",
                  OWN_DESCRIPTION, "deliver_policy", skips_old ? "new" : "all", "ack_policy",
                  "explicit", "max_deliver", -1, "max_ack_pending", -1);
    json_object_update_new(settings, wanted_settings(durable));
    return settings;
}

static void adopt(struct durable *durable, const json_t *settings)
{
    const char *filter = json_text_at(settings, "filter_subject", NULL);
    if (json_object_get(settings, "deliver_subject") ||
        !text_equal(json_text_at(settings, "ack_policy", ""), "explicit")) {
        fail(durable, "it exists, but not as a pull consumer with explicit acknowledgements");
    } else if (filter && !text_equal(filter, subject_of(durable))) {
        fail(durable, "it exists, but for another subject");
    } else {
        durable->ack_wait_ms = json_int_at(settings, "ack_wait", 0) / NANOSECONDS_IN_MS;
        durable->largest_batch = json_int_at(settings, "max_batch", 0);
        durable->largest_batch_bytes = json_int_at(settings, "max_bytes", 0);
        durable->longest_pull_ms = json_int_at(settings, "max_expires", 0) / NANOSECONDS_IN_MS;
        durable->ready(durable->arg);
    }
}

static void on_written(int result, const char *reason, natsMsg *reply, void *arg)
{
    struct durable *durable = arg;
    AUTO_JSON json_t *info = NULL;
    struct error err;
    if (jetstream_read(result, reason, reply, &info, &err) < 0)
        fail(durable, err.message);
    else
        adopt(durable, json_object_get(info, "config"));
}

static void write_consumer(struct durable *durable, json_t *settings)
{
    json_t *request = json_pack("{ss sO}", "stream_name", durable->stream, "config", settings);
    jetstream_ask(durable->link, request, on_written, durable, "CONSUMER.DURABLE.CREATE.%s.%s",
                  durable->stream, durable->name);
}

static void on_described(int result, const char *reason, natsMsg *reply, void *arg)
{
    struct durable *durable = arg;
    AUTO_JSON json_t *info = NULL;
    struct error err;
    int r = jetstream_read(result, reason, reply, &info, &err);
    if (r < 0 && r != -ENOENT) {
        fail(durable, err.message);
        return;
    }

    const json_t *present = json_object_get(info, "config");
    AUTO_JSON json_t *wanted = present ? json_deep_copy(present) : first_settings(durable);
    if (text_equal(json_text_at(present, "description", ""), OWN_DESCRIPTION))
        json_object_update_new(wanted, wanted_settings(durable));
    if (json_equal(present, wanted))
        adopt(durable, present);
    else
        write_consumer(durable, wanted);
}

static void use_stream(struct durable *durable, const char *stream)
{
    durable->stream = xstrdup(stream);
    jetstream_ask(durable->link, NULL, on_described, durable, "CONSUMER.INFO.%s.%s", stream,
                  durable->name);
}

static void on_streams(int result, const char *reason, natsMsg *reply, void *arg)
{
    struct durable *durable = arg;
    const char *subject = subject_of(durable);
    AUTO_JSON json_t *answer = NULL;
    struct error err;
    if (jetstream_read(result, reason, reply, &answer, &err) < 0) {
        inlet_fail(durable->inlet, "find the stream of %s: %s", subject, err.message);
        return;
    }

    const json_t *streams = json_object_get(answer, "streams");
    const char *first = json_string_value(json_array_get(streams, 0));
    if (!first)
        inlet_fail(durable->inlet, "no stream takes %s: add one, or set mode=core", subject);
    else if (json_array_size(streams) > 1)
        inlet_fail(durable->inlet, "several streams take %s: choose with stream=NAME", subject);
    else
        use_stream(durable, first);
}

void durable_prepare(struct durable *durable)
{
    const char *stream = json_text_at(durable->config, "stream", NULL);
    if (stream)
        use_stream(durable, stream);
    else
        jetstream_ask_streams(durable->link, subject_of(durable), on_streams, durable);
}

void durable_release(struct durable *durable)
{
    free(durable->name);
    free(durable->stream);
}
