#include "triggers/kubernetes/courier.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/map.h"
#include "base/timer.h"

enum {
    MOST_WAITING = 2000,
    MOST_WAITING_BYTES = 8 * MIB,
    BATCH_ITEMS = 500,
    BATCH_BYTES = 2 * MIB,
    FIRST_RETRY_MS = 50,
    LONGEST_RETRY_MS = 2 * SECOND_MS,
};

/* An item of POST /v1/queue, the position after it, or both. */
struct item {
    struct list_node node;
    struct buffer text; /* empty once the queue has it */
    struct buffer key;
    json_t *position;
    bool is_out;
};

struct courier {
    struct client *client;
    char *namespace, *trigger;
    struct list items;
    size_t bytes;
    bool is_full;

    struct client_call *call;
    struct timer *timer;
    int64_t failures;
    char *trouble;

    const struct courier_events *events;
    void *arg;
};

static void free_item(struct item *item)
{
    list_remove(&item->node);
    buffer_release(&item->text);
    buffer_release(&item->key);
    json_decref(item->position);
    free(item);
}

static void report_progress(struct courier *courier)
{
    AUTO_JSON json_t *position = NULL;
    LIST_FOR_EACH(item, &courier->items, struct item, node) {
        if (item->text.length)
            break;
        if (item->position) {
            json_decref(position);
            position = take_ptr(&item->position);
        }
        free_item(item);
    }
    /* It stays full until it is half empty, since each pause costs a new watch. */
    if (courier->items.length < MOST_WAITING / 2 && courier->bytes < MOST_WAITING_BYTES / 2)
        courier->is_full = false;
    if (position)
        courier->events->reached(position, courier->arg);
    courier->events->changed(courier->arg);
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct courier *courier = arg;
    courier->call = NULL;
    const char *refusal = NULL;
    size_t index = 0;
    LIST_FOR_EACH(item, &courier->items, struct item, node) {
        if (!item->is_out)
            continue;
        item->is_out = false;
        const json_t *answer = json_array_get(json_at(reply->json, "items"), index++);
        if (json_int_at(answer, "status", 0) == 200) {
            courier->bytes -= item->text.length;
            buffer_release(&item->text);
        } else if (!refusal) {
            refusal = json_text_at(answer, "detail", reply->error.message);
        }
    }

    courier->failures = refusal ? courier->failures + 1 : 0;
    timer_start(courier->timer,
                refusal ? backoff_delay(FIRST_RETRY_MS, LONGEST_RETRY_MS, courier->failures) : 0);
    free(courier->trouble);
    bool is_lasting = courier->failures > 1 && reply->status;
    courier->trouble = is_lasting ? xasprintf("cannot queue events: %s", refusal) : NULL;
    report_progress(courier);
}

/* The queue may refuse an item and take the next, so a batch has no two with one key. */
static size_t gather_batch(struct courier *courier, struct buffer *body)
{
    AUTO_MAP struct map keys = {0};
    size_t count = 0;
    LIST_FOR_EACH(item, &courier->items, struct item, node) {
        if (count == BATCH_ITEMS || body->length >= BATCH_BYTES)
            break;
        if (!item->text.length || map_put(&keys, slice_of(buffer_string(&item->key)), item))
            continue;
        if (count++)
            buffer_append_byte(body, ',');
        buffer_append(body, buffer_slice(&item->text));
        item->is_out = true;
    }
    return count;
}

static void send_batch(void *arg)
{
    struct courier *courier = arg;
    AUTO_BUFFER struct buffer body = {0};
    buffer_append(&body, SLICE("{\"items\":["));
    if (gather_batch(courier, &body) == 0) {
        report_progress(courier);
        return;
    }
    buffer_append(&body, SLICE("]}"));

    struct client_request request = {
        .method = "POST",
        .path = "/v1/queue",
        .body = buffer_slice(&body),
        .content_type = "application/json",
    };
    courier->call = client_send(courier->client, &request, on_reply, courier);
}

static struct item *add_item(struct courier *courier)
{
    struct item *item = xcalloc(1, sizeof *item);
    list_append(&courier->items, &item->node);
    if (!courier->call && !timer_is_running(courier->timer))
        timer_start(courier->timer, 0);
    return item;
}

/* Takes the reference to document. */
static void add_write(struct courier *courier, json_t *document, struct slice key)
{
    struct item *item = add_item(courier);
    json_object_set_new(document, "namespace", json_string(courier->namespace));
    json_object_set_new(document, "trigger", json_string(courier->trigger));
    json_append(&item->text, document);
    json_decref(document);
    buffer_append(&item->key, key);

    courier->bytes += item->text.length;
    if (courier->items.length >= MOST_WAITING || courier->bytes >= MOST_WAITING_BYTES)
        courier->is_full = true;
}

void courier_send(struct courier *courier, const struct event *event, const char *scope)
{
    enum { MARK_LENGTH = 32 };
    AUTO_FREE char *identity = xasprintf("%s/%s", scope, event->id);
    struct digest mark = digest_of(slice_of(identity));
    json_t *document = json_pack("{ss so s[s#]}", "op", "fire", "event", event_to_json(event),
                                 "marks", digest_hex(mark.text), MARK_LENGTH);
    add_write(courier, document, buffer_slice(&event->key));
}

void courier_add_position(struct courier *courier, json_t *position)
{
    struct item *last = LIST_ITEM(courier->items.last, struct item, node) ?: add_item(courier);
    json_decref(last->position);
    last->position = position;
}

void courier_record_gap(struct courier *courier, const char *message)
{
    json_t *record = json_pack("{ss ss ss}", "time", timestamp_of(clock_wall_ms()).text, "outcome",
                               "missed", "message", message);
    add_write(courier, json_pack("{ss s[o]}", "op", "history", "records", record), SLICE(""));
}

bool courier_is_full(const struct courier *courier)
{
    return courier->is_full;
}

const char *courier_trouble(const struct courier *courier)
{
    return courier->trouble;
}

struct courier *courier_new(struct client *client, const json_t *trigger,
                            const struct courier_events *events, void *arg)
{
    struct courier *courier = xmalloc(sizeof *courier);
    *courier = (struct courier){
        .client = client,
        .namespace = xstrdup(json_text_at(trigger, "metadata.namespace", "")),
        .trigger = xstrdup(json_text_at(trigger, "metadata.name", "")),
        .timer = timer_new(client_loop(client), send_batch, courier),
        .events = events,
        .arg = arg,
    };
    return courier;
}

void courier_free(struct courier *courier)
{
    if (!courier)
        return;
    LIST_FOR_EACH(item, &courier->items, struct item, node)
        free_item(item);
    client_cancel(courier->call);
    timer_free(courier->timer);
    free(courier->trouble);
    free(courier->namespace);
    free(courier->trigger);
    free(courier);
}
