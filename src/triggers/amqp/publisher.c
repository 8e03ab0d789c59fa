/* publisher.c: the thread that publishes replies and dead letters, each straight to a queue. */
#include "base/map.h"
#include "triggers/amqp/link.h"
#include "triggers/amqp/properties.h"

/* What a header frame holds besides the properties. */
enum { HEADER_FRAME_OVERHEAD = 20 };

/* A message that the broker has yet to confirm. */
struct flight {
    struct list_node node;
    uint64_t tag; /* the broker's number for it */
    int64_t number;
    char *queue;
    size_t size;
    bool returned;
};

struct publisher {
    struct session *session;
    struct map known_queues; /* a set */
    struct list flights;     /* by tag */
    uint64_t last_tag;
};

static void report(struct publisher *publisher, struct note *note, const char *text)
{
    replace_string(&note->text, text);
    companion_report(publisher->session->companion, &note->node);
}

static void flight_free(struct flight *flight)
{
    list_remove(&flight->node);
    free(flight->queue);
    free(flight);
}

static void report_result(struct publisher *publisher, int64_t number, int result,
                          const char *reason)
{
    struct note *note = note_new(NOTE_PUBLISHED, number);
    note->result = result;
    report(publisher, note, reason);
}

static void land(struct publisher *publisher, struct flight *flight, int result, const char *reason)
{
    report_result(publisher, flight->number, result, reason);
    flight_free(flight);
}

/* The library finds out only once it has sent part of the message, which ends the connection. */
static bool fits_in_a_frame(const struct publisher *publisher, amqp_basic_properties_t *properties)
{
    size_t room =
        (size_t)amqp_get_frame_max(publisher->session->connection) - HEADER_FRAME_OVERHEAD;
    AUTO_FREE void *frame = xmalloc(room);
    amqp_bytes_t space = {.len = room, .bytes = frame};
    return amqp_encode_properties(AMQP_BASIC_CLASS, properties, space) >= 0;
}

static int send_message(struct publisher *publisher, const struct note *note,
                        const amqp_basic_properties_t *properties, struct error *err)
{
    const char *queue = note->event.topic;
    struct flight *flight = xmalloc(sizeof *flight);
    *flight = (struct flight){
        .tag = ++publisher->last_tag,
        .number = note->number,
        .queue = xstrdup(queue),
        .size = note->event.body.length,
    };
    list_append(&publisher->flights, &flight->node);

    int status =
        amqp_basic_publish(publisher->session->connection, SESSION_CHANNEL, amqp_empty_bytes,
                           amqp_cstring_bytes(queue), /* mandatory */ true, /* immediate */ false,
                           properties, bytes_of_slice(buffer_slice(&note->event.body)));
    return session_check(publisher->session, status, err);
}

static int publish(struct publisher *publisher, const struct note *note, struct error *err)
{
    const char *queue = note->event.topic;
    if (!map_get(&publisher->known_queues, slice_of(queue))) {
        int r = session_ensure_queue(publisher->session, queue, err);
        if (r < 0)
            return r;
        map_put(&publisher->known_queues, slice_of(queue), publisher);
    }

    amqp_basic_properties_t properties =
        properties_of(&note->event, buffer_slice(&note->correlation));
    int r = 0;
    if (fits_in_a_frame(publisher, &properties))
        r = send_message(publisher, note, &properties, err);
    else
        report_result(publisher, note->number, -EINVAL,
                      "its headers are over the broker's frame_max");
    free(properties.headers.entries);
    return r;
}

/* A return comes before the message's confirm, but does not say which message it is. */
static void take_return(struct publisher *publisher, const amqp_basic_return_t *returned)
{
    struct slice queue = slice_of_bytes(returned->routing_key);
    map_remove(&publisher->known_queues, queue);
    LIST_FOR_EACH(flight, &publisher->flights, struct flight, node)
        flight->returned |= slice_equal(slice_of(flight->queue), queue);
}

static void take_confirm(struct publisher *publisher, uint64_t tag, bool multiple, bool accepted)
{
    LIST_FOR_EACH(flight, &publisher->flights, struct flight, node) {
        if (flight->tag > tag)
            break;
        if (flight->tag < tag && !multiple)
            continue;
        if (flight->returned)
            land(publisher, flight, -ENOENT, "the queue was deleted");
        else if (!accepted)
            land(publisher, flight, -ENOSPC, "the broker refused it; the queue may be full");
        else
            land(publisher, flight, 0, NULL);
    }
}

static int on_frame(const amqp_frame_t *frame, void *arg, struct error *err)
{
    (void)err;
    struct publisher *publisher = arg;
    if (frame->frame_type != AMQP_FRAME_METHOD)
        return 0;

    const amqp_method_t *method = &frame->payload.method;
    if (method->id == AMQP_BASIC_ACK_METHOD) {
        const amqp_basic_ack_t *ack = method->decoded;
        take_confirm(publisher, ack->delivery_tag, ack->multiple, true);
    } else if (method->id == AMQP_BASIC_NACK_METHOD) {
        const amqp_basic_nack_t *nack = method->decoded;
        take_confirm(publisher, nack->delivery_tag, nack->multiple, false);
    } else if (method->id == AMQP_BASIC_RETURN_METHOD) {
        take_return(publisher, method->decoded);
    } else if (method->id == AMQP_CONNECTION_BLOCKED_METHOD) {
        const amqp_connection_blocked_t *blocked = method->decoded;
        AUTO_FREE char *text = xasprintf("the broker is blocking publishers: %.*s",
                                         SLICE_ARGS(slice_of_bytes(blocked->reason)));
        report(publisher, note_new(NOTE_BLOCKED, 0), text);
    } else if (method->id == AMQP_CONNECTION_UNBLOCKED_METHOD) {
        report(publisher, note_new(NOTE_BLOCKED, 0), NULL);
    }
    return 0;
}

/* The broker does not say which message was too large, but the largest certainly was. */
static void give_up_on_largest(struct publisher *publisher, const char *reason)
{
    struct flight *largest = NULL;
    LIST_FOR_EACH(flight, &publisher->flights, struct flight, node)
        if (!largest || flight->size > largest->size)
            largest = flight;
    if (largest)
        land(publisher, largest, -EINVAL, reason);
}

int publisher_work(struct session *session, const json_t *config, struct error *err)
{
    (void)config;
    struct publisher publisher = {.session = session};
    struct list notes = {0};

    amqp_confirm_select(session->connection, SESSION_CHANNEL);
    int r = session_check_answer(session, err);
    while (r == 0 && companion_collect(session->companion, &notes)) {
        LIST_FOR_EACH(note, &notes, struct note, node) {
            if (r == 0)
                r = publish(&publisher, note, err);
            note_free(note);
        }
        if (r == 0)
            r = session_receive(session, on_frame, &publisher, err);
    }
    if (r == -EMSGSIZE)
        give_up_on_largest(&publisher, err->message);

    note_free_all(&notes);
    LIST_FOR_EACH(flight, &publisher.flights, struct flight, node)
        flight_free(flight);
    map_release(&publisher.known_queues);
    return r;
}
