#include "triggers/nats/puller.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "triggers/nats/convert.h"
#include "triggers/nats/durable.h"

enum {
    LARGEST_PULL = 1024,
    FIRST_PULL_BYTES = 8 * MIB,
    MOST_PULL_BYTES = 128 * MIB, /* above any max_payload */
    PULL_MS = 2 * SECOND_MS,
    SHORTEST_TICK_MS = 10,
};

/* A message that the server counts as ours. */
struct held {
    int64_t sequence;
    char *ack_subject;
    int64_t touched_ms;
    bool is_released;
};

struct puller {
    struct inlet *inlet;
    const struct source_options *options;
    struct link *link;
    struct durable durable;
    bool is_ready;

    /* One pull at a time. */
    int64_t awaited;     /* how many more it may bring */
    int64_t pull_end_ms; /* when to give it up, as not every end is announced */
    bool has_brought;
    int64_t pull_bytes;

    struct map held; /* by sequence */
    struct timer *tick;
    bool is_measuring;
};

/* Receiving */

static int64_t within(int64_t wanted, int64_t limit)
{
    return limit > 0 ? MIN(wanted, limit) : wanted;
}

static void pull(struct puller *puller)
{
    const struct durable *durable = &puller->durable;
    int64_t window = (int64_t)puller->options->window;
    int64_t room = window - (int64_t)map_size(&puller->held);
    if (puller->awaited > 0 || room <= window / 4 || !inlet_has_room(puller->inlet, NULL))
        return;

    puller->awaited = within(MIN(room, LARGEST_PULL), durable->largest_batch);
    puller->pull_end_ms = clock_now_ms() + PULL_MS + SECOND_MS;
    puller->has_brought = false;

    AUTO_FREE char *subject =
        xasprintf("$JS.API.CONSUMER.MSG.NEXT.%s.%s", durable->stream, durable->name);
    AUTO_FREE char *request =
        xasprintf("{\"batch\":%" PRId64 ",\"max_bytes\":%" PRId64 ",\"expires\":%" PRId64 "}",
                  puller->awaited, within(puller->pull_bytes, durable->largest_batch_bytes),
                  within(PULL_MS, durable->longest_pull_ms) * NANOSECONDS_IN_MS);
    link_send(puller->link, subject, link_subject(puller->link), request);
}

static struct message *make_message(const struct puller *puller, natsMsg *msg,
                                    const struct jetstream_place *place)
{
    struct message *message = message_new();
    message->receipt.number = place->sequence;
    convert_to_event(msg, &message->event);

    const char *stream = puller->durable.stream;
    AUTO_FREE char *id = xasprintf("%s-%" PRId64, stream, place->sequence);
    AUTO_FREE char *origin = xasprintf("/nats/%s", stream);
    struct timestamp stored = timestamp_of(place->stored_ms);
    event_offer_attribute(&message->event, "id", slice_of(id));
    event_offer_attribute(&message->event, "source", slice_of(origin));
    event_offer_attribute(&message->event, "time", slice_of(stored.text));

    if (puller->options->at_most_once) {
        message->fingerprint = xasprintf("%" PRId64 " %s", place->sequence, stored.text);
        message->redelivered = true; /* A server that has crashed may not know. */
    }
    return message;
}

static void take_message(struct puller *puller, natsMsg *msg, const struct jetstream_place *place)
{
    puller->awaited--;
    puller->has_brought = true;

    struct held *held = map_get(&puller->held, SLICE_BYTES(place->sequence));
    if (held) {
        replace_string(&held->ack_subject, natsMsg_GetReply(msg));
        return;
    }
    held = xmalloc(sizeof *held);
    *held = (struct held){place->sequence, xstrdup(natsMsg_GetReply(msg)), clock_now_ms()};
    map_put(&puller->held, SLICE_BYTES(held->sequence), held);
    inlet_push(puller->inlet, make_message(puller, msg, place));
}

/* Failing would have the running calls repeated. It pulls again when this pull's time is up. */
static void report_refusal(struct puller *puller, const char *cause)
{
    inlet_complain(puller->inlet, "consumer %s of stream %s: %s", puller->durable.name,
                   puller->durable.stream, cause);
}

/* For good, as a message that is being delivered again is not offered to the very next pull, but
 * only after another ackWait. */
static void enlarge_pulls(struct puller *puller)
{
    if (puller->pull_bytes >= within(MOST_PULL_BYTES, puller->durable.largest_batch_bytes)) {
        report_refusal(puller, "the next message is over its max_bytes");
        return;
    }
    puller->pull_bytes *= 2;
    puller->awaited = 0;
}

/* The server ends a pull early with an empty message that has a status. */
static void take_status(struct puller *puller, natsMsg *msg)
{
    const char *status = convert_header(msg, "Status") ?: "";
    const char *description = convert_header(msg, "Description") ?: "no longer there";
    bool is_full = strstr(description, "Exceeds MaxBytes");
    if (is_full && !puller->has_brought) {
        enlarge_pulls(puller);
    } else if (is_full || text_equal(status, "408") || strstr(description, "Batch Completed") ||
               strstr(description, "Leadership Change")) {
        puller->awaited = 0;
    } else if (strstr(description, "Exceeded MaxWaiting")) {
        report_refusal(puller, description);
    } else {
        inlet_fail(puller->inlet, "consumer %s of stream %s: %s", puller->durable.name,
                   puller->durable.stream, description);
    }
}

void puller_advance(struct puller *puller)
{
    if (!puller->is_ready)
        return;
    for (natsMsg *msg; (msg = link_take(puller->link)); natsMsg_Destroy(msg)) {
        struct jetstream_place place;
        if (jetstream_read_place(natsMsg_GetReply(msg), &place))
            take_message(puller, msg, &place);
        else
            take_status(puller, msg);
    }
    pull(puller);
}

/* Settling */

static void forget(struct puller *puller, struct held *held, const char *last_word)
{
    link_send(puller->link, held->ack_subject, NULL, last_word);
    map_remove(&puller->held, SLICE_BYTES(held->sequence));
    free(held->ack_subject);
    free(held);
}

/* No call waits for this: at-most-once has handed the message over by now. */
void puller_acknowledge(struct puller *puller, struct message *message)
{
    forget(puller, map_get(&puller->held, SLICE_BYTES(message->receipt.number)), JETSTREAM_DONE);
    inlet_acknowledged(puller->inlet, message, true);
    pull(puller);
}

/* It goes back a little later, as the pull that is under way would only bring it here again. */
void puller_release(struct puller *puller, const struct message *message)
{
    struct held *held = map_get(&puller->held, SLICE_BYTES(message->receipt.number));
    held->is_released = true;
}

/* Housekeeping */

static void touch_held(struct puller *puller, int64_t now_ms)
{
    MAP_FOR_EACH(entry, &puller->held) {
        struct held *held = entry->value;
        if (now_ms - held->touched_ms < puller->durable.ack_wait_ms / 4)
            continue;
        held->touched_ms = now_ms;
        if (held->is_released)
            forget(puller, held, JETSTREAM_AGAIN);
        else
            link_send(puller->link, held->ack_subject, NULL, JETSTREAM_WORKING);
    }
}

static void on_measured(int result, const char *reason, natsMsg *reply, void *arg)
{
    struct puller *puller = arg;
    AUTO_JSON json_t *info = NULL;
    struct error err;
    puller->is_measuring = false;
    if (jetstream_read(result, reason, reply, &info, &err) < 0) {
        inlet_fail(puller->inlet, "consumer %s of stream %s: %s", puller->durable.name,
                   puller->durable.stream, err.message);
        return;
    }
    /* What others hold counts too, as it may be a dead controller's. */
    int64_t elsewhere = json_int_at(info, "num_ack_pending", 0) - (int64_t)map_size(&puller->held);
    inlet_set_backlog(puller->inlet, json_int_at(info, "num_pending", 0) + MAX(elsewhere, 0));
}

static void on_tick(void *arg)
{
    struct puller *puller = arg;
    const struct durable *durable = &puller->durable;
    int64_t now_ms = clock_now_ms();
    touch_held(puller, now_ms);

    if (now_ms >= puller->pull_end_ms)
        puller->awaited = 0;
    pull(puller);

    if (!puller->is_measuring)
        jetstream_ask(puller->link, NULL, on_measured, puller, "CONSUMER.INFO.%s.%s",
                      durable->stream, durable->name);
    puller->is_measuring = true;
    timer_start(puller->tick, CLAMP(durable->ack_wait_ms / 8, SHORTEST_TICK_MS, SECOND_MS));
}

/* Life */

static void on_ready(void *arg)
{
    struct puller *puller = arg;
    puller->is_ready = true;
    inlet_connected(puller->inlet);
    on_tick(puller);
}

struct puller *puller_new(struct inlet *inlet, const struct source_options *options,
                          struct link *link, const char *group)
{
    /* A consumer's name is one token of a subject. */
    char *name = xstrdup(group);
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '_';

    struct puller *puller = xmalloc(sizeof *puller);
    *puller = (struct puller){
        .inlet = inlet,
        .options = options,
        .link = link,
        .durable = {inlet, options->config, link, name, on_ready, puller},
        .pull_bytes = FIRST_PULL_BYTES,
        .tick = timer_new(options->loop, on_tick, puller),
    };
    durable_prepare(&puller->durable);
    return puller;
}

void puller_free(struct puller *puller)
{
    if (!puller)
        return;
    /* Or else its own pull would get them back. */
    link_unsubscribe(puller->link);
    MAP_FOR_EACH(entry, &puller->held)
        forget(puller, entry->value, JETSTREAM_AGAIN);
    map_release(&puller->held);
    timer_free(puller->tick);
    durable_release(&puller->durable);
    free(puller);
}
