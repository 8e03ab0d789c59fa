/* consumer.c: the thread that consumes a queue. The prefetch bounds what it reports. */
#include "base/clock.h"
#include "triggers/amqp/link.h"
#include "triggers/amqp/properties.h"

#define COUNT_INTERVAL_MS SECOND_MS
#define COUNT_UNDER_WAY INT64_MAX

enum { LARGEST_FRAME = 16 * MIB };

struct consumer {
    struct session *session;
    const char *queue;
    int64_t next_count_ms;

    /* A delivery comes as a method, a header, and as many frames as its body needs. */
    struct note *arriving;
    struct buffer exchange, routing_key;
    uint64_t body_size;
};

static void report(struct consumer *consumer, struct note *note)
{
    companion_report(consumer->session->companion, &note->node);
}

static int bind_queue(struct consumer *consumer, const json_t *config, struct error *err)
{
    const char *exchange = json_text_at(config, "exchange", NULL);
    const char *key = json_text_at(config, "routingKey", consumer->queue);
    if (!exchange)
        return 0;
    if (MAX(strlen(exchange), strlen(key)) > LONGEST_SHORT_STRING)
        return error_say(err, -EINVAL, "exchange and routingKey may have %d bytes each",
                         LONGEST_SHORT_STRING);

    amqp_queue_bind(consumer->session->connection, SESSION_CHANNEL,
                    amqp_cstring_bytes(consumer->queue), amqp_cstring_bytes(exchange),
                    amqp_cstring_bytes(key), amqp_empty_table);
    return session_check_answer(consumer->session, err);
}

/* RabbitMQ sends a message's headers in one frame, whatever frame_max was agreed, and adds its own
 * to them. The library would end the connection at that message each time. This changes only its
 * side, which does no harm where no message is published. */
static int accept_large_frames(struct session *session, struct error *err)
{
    amqp_connection_state_t connection = session->connection;
    int status = amqp_tune_connection(connection, amqp_get_channel_max(connection), LARGEST_FRAME,
                                      amqp_get_heartbeat(connection));
    return session_check(session, status, err);
}

static int subscribe(struct consumer *consumer, const json_t *config, struct error *err)
{
    struct session *session = consumer->session;
    int r = accept_large_frames(session, err);
    if (r == 0)
        r = session_ensure_queue(session, consumer->queue, err);
    if (r == 0)
        r = bind_queue(consumer, config, err);
    if (r < 0)
        return r;

    uint16_t prefetch = (uint16_t)json_int_at(config, "prefetch", 1);
    amqp_basic_qos(session->connection, SESSION_CHANNEL, 0, prefetch, /* global */ false);
    r = session_check_answer(session, err);
    if (r < 0)
        return r;

    amqp_basic_consume(session->connection, SESSION_CHANNEL, amqp_cstring_bytes(consumer->queue),
                       amqp_empty_bytes, /* no_local */ false, /* no_ack */ false,
                       /* exclusive */ false, amqp_empty_table);
    r = session_check_answer(session, err);
    if (r == 0)
        report(consumer, note_new(NOTE_CONSUMING, 0));
    return r;
}

/* The answer comes among the deliveries, which need not wait for it. */
static int ask_for_count(struct consumer *consumer, struct error *err)
{
    if (clock_now_ms() < consumer->next_count_ms)
        return 0;
    consumer->next_count_ms = COUNT_UNDER_WAY;
    amqp_queue_declare_t question = {.queue = amqp_cstring_bytes(consumer->queue), .passive = true};
    int status = amqp_send_method(consumer->session->connection, SESSION_CHANNEL,
                                  AMQP_QUEUE_DECLARE_METHOD, &question);
    return session_check(consumer->session, status, err);
}

static void take_count(struct consumer *consumer, const amqp_queue_declare_ok_t *answer)
{
    consumer->next_count_ms = clock_now_ms() + COUNT_INTERVAL_MS;
    report(consumer, note_new(NOTE_BACKLOG, answer->message_count));
}

static void begin_delivery(struct consumer *consumer, const amqp_basic_deliver_t *delivery)
{
    note_free(consumer->arriving);
    consumer->arriving = note_new(NOTE_DELIVERY, (int64_t)delivery->delivery_tag);
    consumer->arriving->redelivered = delivery->redelivered;
    consumer->arriving->event.topic = xstrdup(consumer->queue);

    consumer->exchange.length = consumer->routing_key.length = 0;
    buffer_append(&consumer->exchange, slice_of_bytes(delivery->exchange));
    buffer_append(&consumer->routing_key, slice_of_bytes(delivery->routing_key));
}

static void continue_delivery(struct consumer *consumer, const amqp_frame_t *frame)
{
    struct event *event = &consumer->arriving->event;
    if (frame->frame_type == AMQP_FRAME_HEADER) {
        consumer->body_size = frame->payload.properties.body_size;
        properties_read(frame->payload.properties.decoded, buffer_slice(&consumer->exchange),
                        buffer_slice(&consumer->routing_key), event);
    } else {
        buffer_append(&event->body, slice_of_bytes(frame->payload.body_fragment));
    }
    if (event->body.length >= consumer->body_size)
        report(consumer, take_ptr(&consumer->arriving));
}

static int on_frame(const amqp_frame_t *frame, void *arg, struct error *err)
{
    struct consumer *consumer = arg;
    if (frame->frame_type != AMQP_FRAME_METHOD) {
        if (!consumer->arriving)
            return error_say(err, -EPROTO, "the broker sent content without a delivery");
        continue_delivery(consumer, frame);
        return 0;
    }

    const amqp_method_t *method = &frame->payload.method;
    if (method->id == AMQP_BASIC_DELIVER_METHOD)
        begin_delivery(consumer, method->decoded);
    else if (method->id == AMQP_QUEUE_DECLARE_OK_METHOD)
        take_count(consumer, method->decoded);
    else if (method->id == AMQP_BASIC_CANCEL_METHOD)
        return error_say(err, -ENOENT, "queue %s was deleted, or its node is down",
                         consumer->queue);
    return 0;
}

static int acknowledge(struct consumer *consumer, struct list *notes, struct error *err)
{
    amqp_connection_state_t connection = consumer->session->connection;
    int status = 0;
    LIST_FOR_EACH(note, notes, struct note, node) {
        uint64_t tag = (uint64_t)note->number;
        if (status == 0)
            status = amqp_basic_ack(connection, SESSION_CHANNEL, tag, /* multiple */ false);
        note_free(note);
    }
    return session_check(consumer->session, status, err);
}

int consumer_work(struct session *session, const json_t *config, struct error *err)
{
    struct consumer consumer = {.session = session, .queue = json_text_at(config, "queue", "")};
    int r = subscribe(&consumer, config, err);
    while (r == 0) {
        struct list notes = {0};
        bool goes_on = companion_collect(session->companion, &notes);
        r = acknowledge(&consumer, &notes, err);
        if (!goes_on)
            break;
        if (r == 0)
            r = ask_for_count(&consumer, err);
        if (r == 0)
            r = session_receive(session, on_frame, &consumer, err);
    }

    note_free(consumer.arriving);
    buffer_release(&consumer.exchange);
    buffer_release(&consumer.routing_key);
    return r;
}
