#include "triggers/delivery/outbox.h"

#include "base/backoff.h"
#include "base/list.h"
#include "base/timer.h"
#include "base/units.h"

enum { MOST_ITEMS = 1000, ENOUGH_BYTES = 4 * MIB, FIRST_RETRY_MS = 20, LONGEST_RETRY_MS = 500 };

struct item {
    struct list_node node;
    struct buffer text;
    outbox_done_fn *done;
    void *arg;
};

struct outbox {
    struct client *client;
    struct list items;
    size_t sent; /* how many of the first are in the one request that is out */
    int64_t failures;
    struct timer *timer;
};

static void finish_first(struct outbox *outbox, int status, const char *detail)
{
    AUTO_FREE struct item *item = LIST_FIRST(&outbox->items, struct item, node);
    list_remove(&item->node);
    buffer_release(&item->text);
    item->done(status, detail, item->arg);
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct outbox *outbox = arg;
    const json_t *answers = json_at(reply->json, "items");
    bool answered = reply->result == 0 && json_array_size(answers) == outbox->sent;
    if (!answered && reply->status != 413) {
        outbox->sent = 0;
        outbox->failures++;
        timer_start(outbox->timer,
                    backoff_delay(FIRST_RETRY_MS, LONGEST_RETRY_MS, outbox->failures));
        return;
    }

    for (size_t i = 0; i < outbox->sent; i++) {
        const json_t *answer = json_array_get(answers, i);
        finish_first(outbox, (int)json_int_at(answer, "status", reply->status),
                     json_text_at(answer, "detail", answered ? "" : reply->error.message));
    }
    outbox->sent = 0;
    outbox->failures = 0;
    timer_start(outbox->timer, 0);
}

static void send_batch(void *arg)
{
    struct outbox *outbox = arg;
    AUTO_BUFFER struct buffer body = {0};
    buffer_append(&body, SLICE("{\"items\":["));
    LIST_FOR_EACH(item, &outbox->items, struct item, node) {
        bool fits = outbox->sent < MOST_ITEMS && body.length + item->text.length <= ENOUGH_BYTES;
        if (outbox->sent && !fits)
            break;
        if (outbox->sent++)
            buffer_append_byte(&body, ',');
        buffer_append(&body, buffer_slice(&item->text));
    }
    if (!outbox->sent)
        return;
    buffer_append(&body, SLICE("]}"));

    struct client_request request = {
        .method = "POST",
        .path = "/v1/queue",
        .body = buffer_slice(&body),
        .content_type = "application/json",
        .urgent = true,
    };
    client_send(outbox->client, &request, on_reply, outbox);
}

struct outbox *outbox_new(struct client *client)
{
    struct outbox *outbox = xcalloc(1, sizeof *outbox);
    outbox->client = client;
    outbox->timer = timer_new(client_loop(client), send_batch, outbox);
    return outbox;
}

void outbox_send(struct outbox *outbox, json_t *document, outbox_done_fn *done, void *arg)
{
    struct item *item = xmalloc(sizeof *item);
    *item = (struct item){.done = done, .arg = arg};
    json_append(&item->text, document);
    json_decref(document);

    list_append(&outbox->items, &item->node);
    if (!outbox->sent && !timer_is_running(outbox->timer))
        timer_start(outbox->timer, 0);
}

bool outbox_is_empty(const struct outbox *outbox)
{
    return outbox->items.length == 0;
}
