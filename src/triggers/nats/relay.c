#include "triggers/nats/relay.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/list.h"

enum { MOST_WAITING = 65536, MOST_WAITING_BYTES = 64 * MIB };

struct arrival {
    struct list_node node;
    natsMsg *msg;
};

struct line {
    struct list arrivals;
    size_t bytes;
};

struct relay {
    atomic_int references;
    void (*wake)(void *arg);
    void *arg;
    uv_async_t has_more;

    uv_mutex_t lock; /* guards the rest */
    bool is_open;
    struct line lines[RELAY_LINES];
    struct relay_news news;
};

static void on_more(uv_async_t *handle)
{
    struct relay *relay = CONTAINER_OF(handle, struct relay, has_more);
    relay->wake(relay->arg);
}

struct relay *relay_new(uv_loop_t *loop, void (*wake)(void *arg), void *arg)
{
    struct relay *relay = xmalloc(sizeof *relay);
    *relay = (struct relay){.references = 1, .wake = wake, .arg = arg, .is_open = true};
    if (uv_mutex_init(&relay->lock) < 0 || uv_async_init(loop, &relay->has_more, on_more) < 0)
        abort();
    return relay;
}

void relay_ref(struct relay *relay)
{
    relay->references++;
}

void relay_unref(void *arg)
{
    struct relay *relay = arg;
    if (--relay->references > 0)
        return;
    for (enum relay_line line = 0; line < RELAY_LINES; line++)
        for (natsMsg *msg; (msg = relay_take(relay, line));)
            natsMsg_Destroy(msg);
    uv_mutex_destroy(&relay->lock);
    free(relay);
}

static void on_handle_closed(uv_handle_t *handle)
{
    relay_unref(CONTAINER_OF(handle, struct relay, has_more));
}

void relay_close(struct relay *relay)
{
    uv_mutex_lock(&relay->lock);
    relay->is_open = false;
    uv_mutex_unlock(&relay->lock);
    uv_close((uv_handle_t *)&relay->has_more, on_handle_closed);
}

natsMsg *relay_take(struct relay *relay, enum relay_line line)
{
    uv_mutex_lock(&relay->lock);
    AUTO_FREE struct arrival *first =
        LIST_FIRST(&relay->lines[line].arrivals, struct arrival, node);
    if (first) {
        list_remove(&first->node);
        relay->lines[line].bytes -= (size_t)natsMsg_GetDataLength(first->msg);
    }
    uv_mutex_unlock(&relay->lock);
    return first ? first->msg : NULL;
}

size_t relay_waiting(struct relay *relay, enum relay_line line)
{
    uv_mutex_lock(&relay->lock);
    size_t count = relay->lines[line].arrivals.length;
    uv_mutex_unlock(&relay->lock);
    return count;
}

struct relay_news relay_take_news(struct relay *relay)
{
    uv_mutex_lock(&relay->lock);
    struct relay_news news = relay->news;
    relay->news = (struct relay_news){0};
    uv_mutex_unlock(&relay->lock);
    return news;
}

static void wake_and_unlock(struct relay *relay)
{
    if (relay->is_open)
        uv_async_send(&relay->has_more);
    uv_mutex_unlock(&relay->lock);
}

static void arrive(struct relay *relay, struct line *line, natsMsg *msg)
{
    uv_mutex_lock(&relay->lock);
    if (line->arrivals.length < MOST_WAITING && line->bytes < MOST_WAITING_BYTES) {
        struct arrival *arrival = xcalloc(1, sizeof *arrival);
        arrival->msg = msg;
        list_append(&line->arrivals, &arrival->node);
        line->bytes += (size_t)natsMsg_GetDataLength(msg);
    } else {
        relay->news.dropped++;
        natsMsg_Destroy(msg);
    }
    wake_and_unlock(relay);
}

void relay_on_message(natsConnection *connection, natsSubscription *from, natsMsg *msg, void *arg)
{
    (void)connection, (void)from;
    struct relay *relay = arg;
    arrive(relay, &relay->lines[RELAY_MESSAGES], msg);
}

void relay_on_reply(natsConnection *connection, natsSubscription *from, natsMsg *msg, void *arg)
{
    (void)connection, (void)from;
    struct relay *relay = arg;
    arrive(relay, &relay->lines[RELAY_REPLIES], msg);
}

static struct error last_error(natsConnection *connection)
{
    const char *text = NULL;
    natsStatus status = natsConnection_GetLastError(connection, &text);
    struct error err;
    if (status == NATS_STALE_CONNECTION || status == NATS_TIMEOUT)
        error_say(&err, -ETIMEDOUT, "the server has stopped answering");
    else
        error_say(&err, -EIO, "%s", text && *text ? text : natsStatus_GetText(status));
    return err;
}

void relay_on_error(natsConnection *connection, natsSubscription *from, natsStatus status,
                    void *arg)
{
    (void)from;
    struct relay *relay = arg;
    struct error err = last_error(connection);
    if (status == NATS_SLOW_CONSUMER)
        error_say(&err, -ENOBUFS, "messages were dropped, as they came too fast");
    uv_mutex_lock(&relay->lock);
    relay->news.is_refused = true;
    relay->news.refusal = err;
    wake_and_unlock(relay);
}

void relay_on_closed(natsConnection *connection, void *arg)
{
    struct relay *relay = arg;
    struct error err = last_error(connection);
    uv_mutex_lock(&relay->lock);
    relay->news.is_closed = true;
    relay->news.closure = err;
    wake_and_unlock(relay);
    relay_unref(relay);
}
