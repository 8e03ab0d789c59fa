#include "triggers/kafka/producer.h"

#include "base/text.h"
#include "model/cloudevent.h"
#include "triggers/kafka/record.h"
#include "triggers/kafka/setup.h"

struct handle {
    rd_kafka_t *kafka;
    rd_kafka_queue_t *events;
};

struct producer {
    struct inlet *inlet;
    const struct source_options *options;
    int event_fd;
    bool structured;
    struct handle batching;
    /* A broker refuses a batch as a whole, for its size or for one record. This sends those records
     * again one by one, to find out which it refuses. All zeros until that is needed. */
    struct handle single;
};

static struct handle handle_of(rd_kafka_t *kafka, int event_fd)
{
    struct handle handle = {kafka, rd_kafka_queue_get_main(kafka)};
    setup_wakeup(handle.events, event_fd);
    return handle;
}

int producer_new(struct inlet *inlet, const struct source_options *options, int event_fd,
                 struct producer **ret, struct error *err)
{
    rd_kafka_t *kafka;
    int r = setup_producer(options, &kafka, err);
    if (r < 0)
        return r;

    struct producer *producer = xmalloc(sizeof *producer);
    *producer = (struct producer){
        .inlet = inlet,
        .options = options,
        .event_fd = event_fd,
        .structured = text_equal(json_text_at(options->config, "cloudEvents", NULL), "structured"),
        .batching = handle_of(kafka, event_fd),
    };
    *ret = producer;
    return 0;
}

static int result_of(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
        return 0;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
        return -EINVAL;
    default:
        return -EIO;
    }
}

static void finish(struct producer *producer, struct publication *publication,
                   rd_kafka_resp_err_t code)
{
    bool is_missing =
        code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    AUTO_FREE char *reason = NULL;
    if (is_missing)
        reason = xasprintf("topic %s does not exist", publication->topic);
    else if (code)
        reason = xasprintf("topic %s: %s", publication->topic, rd_kafka_err2str(code));
    inlet_published(producer->inlet, publication, result_of(code), reason);
}

static void produce(struct producer *producer, rd_kafka_t *kafka, struct publication *publication)
{
    const struct event *event = publication->event;
    struct slice value = buffer_slice(&event->body);
    AUTO_BUFFER struct buffer envelope = {0};
    /* A function may have made the envelope itself. */
    bool wraps = producer->structured &&
                 !cloudevent_is_structured(event_header(event, SLICE("content-type")));
    if (wraps) {
        cloudevent_append(&envelope, event);
        value = buffer_slice(&envelope);
    }
    rd_kafka_headers_t *headers =
        producer->structured ? record_structured_headers(event) : record_binary_headers(event);

    rd_kafka_resp_err_t code = rd_kafka_producev(
        kafka, RD_KAFKA_V_TOPIC(publication->topic),
        RD_KAFKA_V_KEY(event->key.length ? event->key.data : NULL, event->key.length),
        RD_KAFKA_V_VALUE((void *)(value.data ?: ""), value.length),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_HEADERS(headers),
        RD_KAFKA_V_OPAQUE(publication), RD_KAFKA_V_END);
    if (code) {
        rd_kafka_headers_destroy(headers);
        finish(producer, publication, code);
    }
}

void producer_send(struct producer *producer, struct publication *publication)
{
    produce(producer, producer->batching.kafka, publication);
}

static void send_alone(struct producer *producer, struct publication *publication)
{
    if (!producer->single.kafka) {
        rd_kafka_t *kafka;
        struct error err;
        if (setup_single_producer(producer->options, &kafka, &err) < 0) {
            inlet_published(producer->inlet, publication, -EIO, err.message);
            return;
        }
        producer->single = handle_of(kafka, producer->event_fd);
    }
    produce(producer, producer->single.kafka, publication);
}

/* librdkafka takes a record that failed for stored, and gives it no offset, when a later one gets
 * through. But a partition takes any sequence number from a producer that is new to it. */
static bool is_only_presumed(const rd_kafka_message_t *report)
{
    return !report->err && report->offset == RD_KAFKA_OFFSET_INVALID;
}

/* An event has the reports of one batch. */
static void take_reports(struct producer *producer, const struct handle *handle,
                         rd_kafka_event_t *event)
{
    bool is_shared = handle == &producer->batching && rd_kafka_event_message_count(event) > 1;
    for (const rd_kafka_message_t *report; (report = rd_kafka_event_message_next(event));) {
        if (is_only_presumed(report))
            inlet_published(producer->inlet, report->_private, -EAGAIN,
                            "the broker did not confirm it");
        else if (is_shared && result_of(report->err) == -EINVAL)
            send_alone(producer, report->_private);
        else
            finish(producer, report->_private, report->err);
    }
}

/* Other errors are passing ones, and show in the reports of the records that they fail. */
static void check_for_fatal_error(struct producer *producer, const struct handle *handle)
{
    char reason[512];
    if (rd_kafka_fatal_error(handle->kafka, reason, sizeof reason))
        inlet_fail(producer->inlet, "cannot publish: %s", reason);
}

static void serve(struct producer *producer, const struct handle *handle)
{
    rd_kafka_event_t *event;
    while (handle->kafka && (event = rd_kafka_queue_poll(handle->events, 0))) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR)
            take_reports(producer, handle, event);
        else
            check_for_fatal_error(producer, handle);
        rd_kafka_event_destroy(event);
    }
}

void producer_serve(struct producer *producer)
{
    serve(producer, &producer->batching);
    serve(producer, &producer->single);
}

static void handle_release(struct handle *handle)
{
    if (!handle->kafka)
        return;
    rd_kafka_purge(handle->kafka, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(handle->kafka, 0);
    rd_kafka_queue_destroy(handle->events);
    rd_kafka_destroy(handle->kafka);
}

void producer_free(struct producer *producer)
{
    if (!producer)
        return;
    handle_release(&producer->batching);
    handle_release(&producer->single);
    free(producer);
}
