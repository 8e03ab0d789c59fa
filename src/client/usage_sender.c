#include "client/usage_sender.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/random.h"
#include "base/timer.h"

enum {
    GATHER_MS = 1000,
    FLUSH_PATIENCE_MS = 3000,
    DROP_AT = 3 * MIB, /* below what the controller takes in one request */
};

struct usage_sender {
    struct client *client;
    struct timer *timer;
    struct map gathering;  /* by uid */
    struct buffer waiting; /* rows */
    struct buffer sending; /* kept until the controller has it */
    uint32_t batch;        /* names those, so that they count once however often they are sent */
    bool in_flight;
    int64_t give_up_at_ms; /* 0 until a flush */
};

/* A copy of the names, since the function may be deleted before its row is sent. */
struct gathered {
    struct usage_row row;
    char names[];
};

static bool is_empty(const struct usage_sender *sender)
{
    return map_size(&sender->gathering) == 0 && !sender->waiting.length && !sender->sending.length;
}

static void close_rows(struct usage_sender *sender)
{
    int64_t now_ms = clock_wall_ms();
    MAP_FOR_EACH(entry, &sender->gathering) {
        AUTO_FREE struct gathered *gathered = entry->value;
        gathered->row.time_ms = now_ms;
        if (sender->waiting.length < DROP_AT)
            usage_row_write(&gathered->row, &sender->waiting);
    }
    map_release(&sender->gathering);
}

static void on_sent(const struct client_reply *reply, void *arg)
{
    struct usage_sender *sender = arg;
    sender->in_flight = false;
    bool controller_is_away = reply->status == 0 || reply->status >= 500;
    if (!controller_is_away)
        buffer_release(&sender->sending);
    else if (sender->give_up_at_ms)
        sender->give_up_at_ms = clock_now_ms();
    if (!is_empty(sender))
        timer_start_by(sender->timer, GATHER_MS);
}

static void send_batch(void *arg)
{
    struct usage_sender *sender = arg;
    close_rows(sender);
    if (sender->in_flight || is_empty(sender))
        return;
    if (sender->sending.length == 0) {
        sender->sending = sender->waiting;
        sender->waiting = (struct buffer){0};
        random_fill(&sender->batch, sizeof sender->batch);
    }

    AUTO_FREE char *path = xasprintf("/v1/usage?batch=%" PRIu32, sender->batch);
    struct client_request request = {
        .method = "POST",
        .path = path,
        .body = buffer_slice(&sender->sending),
        .content_type = "text/tab-separated-values",
    };
    sender->in_flight = true;
    client_send(sender->client, &request, on_sent, sender);
}

struct usage_sender *usage_sender_new(struct client *client)
{
    struct usage_sender *sender = xcalloc(1, sizeof *sender);
    sender->client = client;
    sender->timer = timer_new(client_loop(client), send_batch, sender);
    return sender;
}

static struct slice copy_name(char **room, const char *name)
{
    struct slice copy = {*room, strlen(name)};
    *room = mempcpy(*room, name, copy.length);
    return copy;
}

struct usage_row *usage_sender_row(struct usage_sender *sender, const char *uid,
                                   const char *namespace, const char *name)
{
    struct gathered *gathered = map_get(&sender->gathering, slice_of(uid));
    if (gathered)
        return &gathered->row;

    gathered = xcalloc(1, sizeof *gathered + strlen(uid) + strlen(namespace) + strlen(name));
    char *room = gathered->names;
    gathered->row.uid = copy_name(&room, uid);
    gathered->row.namespace = copy_name(&room, namespace);
    gathered->row.name = copy_name(&room, name);
    gathered->row.instances_now = -1;
    map_put(&sender->gathering, gathered->row.uid, gathered);
    timer_start_by(sender->timer, GATHER_MS);
    return &gathered->row;
}

bool usage_sender_flush(struct usage_sender *sender)
{
    if (!sender || is_empty(sender))
        return true;
    if (!sender->give_up_at_ms)
        sender->give_up_at_ms = clock_now_ms() + FLUSH_PATIENCE_MS;
    if (clock_now_ms() >= sender->give_up_at_ms)
        return true;
    send_batch(sender);
    return false;
}
