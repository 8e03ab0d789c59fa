#include "triggers/kafka/producer.h"

#include "base/text.h"
#include "model/cloudevent.h"
#include "triggers/kafka/record.h"
#include "triggers/kafka/setup.h"

struct producer {
    struct inlet *inlet;
    rd_kafka_t *kafka;
    rd_kafka_queue_t *events;
    bool structured;
};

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
        .kafka = kafka,
        .events = rd_kafka_queue_get_main(kafka),
        .structured = text_equal(json_text_at(options->config, "cloudEvents", NULL), "structured"),
    };
    setup_wakeup(producer->events, event_fd);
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

void producer_send(struct producer *producer, struct publication *publication)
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
        producer->kafka, RD_KAFKA_V_TOPIC(publication->topic),
        RD_KAFKA_V_KEY(event->key.length ? event->key.data : NULL, event->key.length),
        RD_KAFKA_V_VALUE((void *)(value.data ?: ""), value.length),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_HEADERS(headers),
        RD_KAFKA_V_OPAQUE(publication), RD_KAFKA_V_END);
    if (code) {
        rd_kafka_headers_destroy(headers);
        finish(producer, publication, code);
    }
}

/* Other errors are passing ones, and show in the reports of the records that they fail. */
static void check_for_fatal_error(struct producer *producer)
{
    char reason[512];
    if (rd_kafka_fatal_error(producer->kafka, reason, sizeof reason))
        inlet_fail(producer->inlet, "cannot publish: %s", reason);
}

void producer_serve(struct producer *producer)
{
    rd_kafka_event_t *event;
    while ((event = rd_kafka_queue_poll(producer->events, 0))) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) {
            const rd_kafka_message_t *report;
            while ((report = rd_kafka_event_message_next(event)))
                finish(producer, report->_private, report->err);
        } else {
            check_for_fatal_error(producer);
        }
        rd_kafka_event_destroy(event);
    }
}

void producer_free(struct producer *producer)
{
    if (!producer)
        return;
    rd_kafka_purge(producer->kafka, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(producer->kafka, 0);
    rd_kafka_queue_destroy(producer->events);
    rd_kafka_destroy(producer->kafka);
    free(producer);
}
