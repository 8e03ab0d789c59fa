#include "controller/order.h"

#include "base/clock.h"
#include "base/units.h"
#include "controller/results.h"
#include "controller/spans.h"

/* Past this, with a slow disk, new events have to wait outside. */
#define MOST_UNWRITTEN_BYTES ((size_t)(128 * MIB))

struct order *order_new(struct post *post, size_t capacity)
{
    struct order *order = xmalloc(sizeof *order);
    *order = (struct order){post, xcalloc(MAX(capacity, 1), sizeof *order->writes)};
    return order;
}

void order_free(struct order *order)
{
    for (size_t i = 0; i < order->count; i++) {
        struct queue_write *write = &order->writes[i];
        recipients_release(&(struct recipients){(struct queue_recipient *)write->recipients,
                                                write->recipient_count});
        free(write->text);
    }
    for (size_t i = 0; i < order->kept.length / sizeof(void *); i++)
        free(((void **)order->kept.data)[i]);
    span_end(order->span, clock_now_us());
    buffer_release(&order->kept);
    free(order->writes);
    free(order);
}

void *order_keep(struct order *order, void *memory)
{
    buffer_append(&order->kept, (struct slice){(const char *)&memory, sizeof memory});
    return memory;
}

struct slice order_keep_json(struct order *order, json_t *value)
{
    struct buffer text = {0};
    json_append(&text, value);
    json_decref(value);
    return (struct slice){order_keep(order, text.data), text.length};
}

void order_add(struct order *order, const struct queue_write *write, struct recipients *recipients)
{
    struct queue_write *added = &order->writes[order->count++];
    *added = *write;
    order->bytes += write->event.length;
    if (recipients) {
        added->recipients = take_ptr(&recipients->items);
        added->recipient_count = recipients->count;
        recipients->count = 0;
    }
}

static void on_committed(struct queue_result *result, void *arg)
{
    struct order *order = arg;
    order->post->unwritten_bytes -= order->bytes;
    spans_note_commit(order, result->code);
    for (size_t i = 0; result->code == 0 && i < order->count; i++)
        if (order->writes[i].action == QUEUE_SETTLE && order->writes[i].text)
            results_announce(order->post, order->writes[i].text);

    if (reply_resume(&order->reply, result->code, &result->error)) {
        order->answer(order, order->reply.request);
        reply_detach(&order->reply);
    }
}

static bool commit(struct reply *reply)
{
    struct order *order = CONTAINER_OF(reply, struct order, reply);
    order->post->unwritten_bytes += order->bytes;
    queue_commit(order->post->queue, order->writes, order->count, on_committed, order);
    return true;
}

static void release(struct reply *reply)
{
    order_free(CONTAINER_OF(reply, struct order, reply));
}

void order_submit(struct order *order, const struct call *call, order_answer_fn *answer)
{
    static const struct reply_type type = {.fetch = commit, .release = release};

    if (order->bytes && order->post->unwritten_bytes > MOST_UNWRITTEN_BYTES) {
        http_respond_problem(call->request, 503, "too many events wait for the disk; try again");
        spans_note_refusal(order, 503);
        order_free(order);
        return;
    }
    order->answer = answer;
    reply_start(&order->reply, &type, call);
}

int order_explain(const struct order *order, const struct queue_write *write, struct error *err)
{
    bool is_letter = write->action == QUEUE_REPLAY || write->action == QUEUE_PURGE;
    switch (write->code) {
    case -ENOBUFS:
        return error_say(err, 429,
                         "the queue is full: its events, results and dead letters may take %s "
                         "(the setting maxQueue)",
                         size_format(order->post->controller->role->settings.max_queue).text);
    case -ENOSPC:
        return error_say(err, 507, "the disk that holds the queue is full; this was not stored");
    case -ENOENT:
        return error_say(err, 404, "that %s is gone", is_letter ? "dead letter" : "event");
    case -EALREADY:
        return write->action == QUEUE_BEGIN ? error_say(err, 409, "that event was begun before")
                                            : 200;
    default:
        return 200;
    }
}

bool order_refuse(const struct order *order, const struct queue_write *write,
                  struct http_request *request)
{
    struct error err;
    int status = order_explain(order, write, &err);
    if (status == 200)
        return false;
    http_response_begin(request, status);
    if (status == 429) {
        http_response_header(request, SLICE("Kaon-Error"), SLICE("queue-full"));
        http_response_header(request, SLICE("Retry-After"), SLICE("1"));
    }
    http_response_problem(request, err.message, NULL);
    return true;
}
