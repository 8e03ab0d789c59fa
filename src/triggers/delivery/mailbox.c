#include "triggers/delivery/mailbox.h"

#include "base/backoff.h"
#include "base/log.h"
#include "base/timer.h"
#include "http/percent.h"
#include "triggers/delivery/binding.h"
#include "triggers/delivery/envelope.h"
#include "triggers/delivery/history.h"
#include "triggers/delivery/job.h"
#include "triggers/delivery/outbox.h"
#include "triggers/delivery/status.h"

#define INTERRUPTED "delivery was interrupted, and at-most-once forbids another attempt"

enum { FIRST_RETRY_MS = 20, LONGEST_RETRY_MS = 1000, RESTART_MS = 1000 };

struct mailbox {
    struct hub *hub;
    struct client_call *stream;
    int64_t failures;
    struct timer *retry;
    /* By receipt. A new stream sends again what is running here, or whose settling is on its way.
     */
    struct map parcels;
};

static void forget(struct parcel *parcel)
{
    struct mailbox *mailbox = parcel->owner;
    map_remove(&mailbox->parcels, slice_of(parcel->message.receipt.text));
    parcel_free(parcel);
}

static void on_settled(int status, const char *detail, void *arg)
{
    struct parcel *parcel = arg;
    struct mailbox *mailbox = parcel->owner;
    forget(parcel);
    if (status == 200 || status == 404 || timer_is_running(mailbox->retry))
        return;
    /* The event would otherwise stay out, and take up room, for as long as this stream lasts. */
    log_warning("cannot settle an event, so it will be delivered again: %s", detail);
    mailbox_restart(mailbox);
}

static void send_settle(struct parcel *parcel, json_t *outcome, json_t *dead)
{
    struct mailbox *mailbox = parcel->owner;
    list_remove(&parcel->of_owner);
    event_release(&parcel->message.event);
    json_t *item = json_pack("{ss ss sO* sO*}", "op", "settle", "receipt",
                             parcel->message.receipt.text, "outcome", outcome, "dead", dead);
    outbox_send(mailbox->hub->outbox, item, on_settled, parcel);
}

static void settle(struct parcel *parcel, json_t *outcome)
{
    send_settle(parcel, outcome, NULL);
}

static void bury(struct parcel *parcel, json_t *outcome)
{
    send_settle(parcel, outcome, json_true());
}

static json_t *note_interruption(const struct lane *lane, const struct parcel *parcel)
{
    const char *id = parcel->message.event.id;
    struct history_entry entry = {
        .outcome = HISTORY_DEAD_LETTERED,
        .event_id = id,
        .count = 1,
        .function = lane_target(lane, id),
        .attempt = 1,
        .message = INTERRUPTED,
    };
    history_add(lane->binding->history, &entry);
    return envelope_outcome(entry.function, entry.attempt, INTERRUPTED, NULL);
}

static void on_begun(int status, const char *detail, void *arg)
{
    struct parcel *parcel = arg;
    AUTO_JSON json_t *outcome = status == 409 ? note_interruption(parcel->lane, parcel) : NULL;
    job_claimed(parcel, status == 200);
    if (outcome)
        bury(parcel, outcome);
    else if (status != 200)
        on_settled(status, detail, parcel);
}

static void claim(struct parcel *parcel)
{
    struct mailbox *mailbox = parcel->owner;
    json_t *item = json_pack("{ss ss}", "op", "begin", "receipt", parcel->message.receipt.text);
    outbox_send(mailbox->hub->outbox, item, on_begun, parcel);
}

static const struct origin queue = {claim, settle, forget, bury};

static struct lane *find_lane(struct hub *hub, const json_t *line)
{
    const char *namespace = json_text_at(line, "namespace", "");
    const char *uid = json_text_at(line, "uid", NULL);
    struct binding *binding =
        uid ? binding_of_trigger(hub, uid, namespace, json_text_at(line, "trigger", ""))
            : binding_of_async_calls(hub, namespace, json_text_at(line, "function", ""));
    struct lane *lane = lane_get(binding, json_text_at(line, "lane", TRIGGER_MAIN_LANE));
    if (!lane->wanted && !lane->parcel_count)
        binding_review(binding);
    return lane;
}

static char *order_of(const struct event *event)
{
    if (!event->key.length)
        return NULL;
    struct buffer order = {0};
    buffer_append(&order, SLICE("key "));
    percent_encode(buffer_slice(&event->key), &order);
    return buffer_take(&order);
}

static void receive(struct mailbox *mailbox, struct lane *lane, const json_t *line)
{
    const char *receipt = json_text_at(line, "receipt", "");
    if (lane->binding->removed || map_get(&mailbox->parcels, slice_of(receipt)))
        return;

    struct parcel *parcel = PARCEL_OF(message_new());
    struct event *event = &parcel->message.event;
    struct error err;
    if (event_from_json(json_at(line, "event"), event, &err) < 0) {
        log_error("the server sent an event that cannot be read: %s", err.message);
        parcel_free(parcel);
        return;
    }
    if (!event->id)
        event->id = xstrdup(receipt);
    event_offer_attribute(event, "specversion", SLICE("1.0"));
    parcel->message.receipt.text = xstrdup(receipt);
    parcel->message.order = order_of(event);
    parcel->origin = &queue;
    parcel->owner = mailbox;
    map_put(&mailbox->parcels, slice_of(receipt), parcel);

    if (json_bool_at(line, "begun", false)) {
        AUTO_JSON json_t *outcome = note_interruption(lane, parcel);
        bury(parcel, outcome);
    } else {
        list_append(&lane->mail, &parcel->of_owner);
        lane_add(lane, parcel);
    }
}

static int on_line(json_t *line, void *arg)
{
    struct mailbox *mailbox = arg;
    mailbox->failures = 0;
    struct lane *lane = find_lane(mailbox->hub, line);
    if (json_at(line, "receipt")) {
        receive(mailbox, lane, line);
    } else {
        lane->queued = json_int_at(line, "lag", 0);
        status_touch(lane->binding->status);
    }
    return 0;
}

/* The next stream may give these to another controller. */
static void drop_waiting(struct mailbox *mailbox)
{
    MAP_FOR_EACH(entry, &mailbox->parcels) {
        struct parcel *parcel = entry->value;
        if (parcel->lane && !parcel->taken)
            lane_give_back(parcel);
    }
    MAP_FOR_EACH(entry, &mailbox->hub->bindings) {
        struct binding *binding = entry->value;
        MAP_FOR_EACH(slot, &binding->lanes) {
            struct lane *lane = slot->value;
            lane->queued = 0;
        }
        binding_review(binding);
    }
}

static void on_ended(const struct client_reply *reply, void *arg)
{
    struct mailbox *mailbox = arg;
    mailbox->stream = NULL;
    if (reply->status >= 400 && !mailbox->failures)
        log_warning("cannot read the queue, and will keep trying: %s", reply->error.message);
    timer_start(mailbox->retry,
                backoff_delay(FIRST_RETRY_MS, LONGEST_RETRY_MS, ++mailbox->failures));
}

static void open_stream(void *arg)
{
    struct mailbox *mailbox = arg;
    const struct program *program = mailbox->hub->program;
    client_cancel(mailbox->stream);
    drop_waiting(mailbox);

    AUTO_FREE char *path = xasprintf("/v1/queue?carrier=%s", program->type_name);
    struct client_request request = {.path = path, .urgent = true, .on_message = on_line};
    mailbox->stream = client_send(program->client, &request, on_ended, mailbox);
}

struct mailbox *mailbox_start(struct hub *hub)
{
    struct mailbox *mailbox = xcalloc(1, sizeof *mailbox);
    mailbox->hub = hub;
    mailbox->retry = timer_new(hub->program->loop, open_stream, mailbox);
    timer_start(mailbox->retry, 0);
    return mailbox;
}

void mailbox_recall(const struct binding *binding)
{
    MAP_FOR_EACH(entry, &binding->lanes) {
        const struct lane *lane = entry->value;
        LIST_FOR_EACH(parcel, &lane->mail, struct parcel, of_owner)
            lane_recall(parcel);
    }
}

void mailbox_restart(struct mailbox *mailbox)
{
    timer_start_by(mailbox->retry, RESTART_MS);
}
