#include "store/etcd_stream.h"

#include "base/clock.h"
#include "store/etcd.h"

/* Silence is no fault: the owner's probes find a stream that has stalled. */
#define LONGEST_SILENCE_MS (24 * HOUR_MS)

void etcd_stream_close(struct etcd_stream *stream)
{
    client_cancel(take_ptr(&stream->call));
    json_decref(take_ptr(&stream->events));
}

/* etcd no longer has the changes up to that revision, so watchers who need them must list again. */
static void skip_to(struct etcd_stream *stream, int64_t etcd_revision)
{
    etcd_window_reset(stream->window, etcd_revision * ETCD_STRIDE);
    stream->window->floor = stream->window->start;
    etcd_stream_open(stream);

    /* That revision may be another program's. This brings every controller's window past it. */
    json_t *txn = json_pack("{s[o]}", "success", etcd_touch(stream->prefix, ETCD_HEAD));
    etcd_link_send(stream->link, ETCD_TXN, txn, ETCD_IN_TURN, NULL, NULL);
}

static int64_t revision_of(const json_t *event)
{
    return etcd_number_at(event, "kv.mod_revision");
}

/* Returns false if the stream has been replaced. */
static bool end_revision(struct etcd_stream *stream)
{
    AUTO_JSON json_t *events = take_ptr(&stream->events);
    if (!events || etcd_window_add(stream->window, stream->prefix, events) == 0)
        return true;
    skip_to(stream, revision_of(json_array_get(events, 0)));
    return false;
}

/* Only a message that is a fragment can end within a revision. */
static void take_events(struct etcd_stream *stream, const json_t *result)
{
    size_t i;
    json_t *event;
    json_array_foreach(json_at(result, "events"), i, event) {
        if (revision_of(event) * ETCD_STRIDE <= stream->window->end)
            continue;
        if (revision_of(event) != revision_of(json_array_get(stream->events, 0)) &&
            !end_revision(stream))
            return;
        if (!stream->events)
            stream->events = json_array();
        json_array_append(stream->events, event);
    }
    if (!json_bool_at(result, "fragment", false))
        end_revision(stream);
}

static int on_message(json_t *message, void *arg)
{
    struct etcd_stream *stream = arg;
    const json_t *result = json_at(message, "result");
    int64_t compacted = etcd_number_at(result, "compact_revision");
    stream->heard_ms = clock_now_ms();

    if (compacted)
        skip_to(stream, compacted);
    else if (!result || json_bool_at(result, "canceled", false))
        return -ECONNRESET;
    else
        take_events(stream, result);
    stream->on_news(stream->arg);
    return 0;
}

static void on_ended(const struct client_reply *reply, void *arg)
{
    (void)reply; /* A probe will find the cause, if it lasts. */
    struct etcd_stream *stream = arg;
    stream->call = NULL;
    etcd_stream_close(stream);
    etcd_link_avoid(stream->link, stream->member);
    stream->on_news(stream->arg);
}

void etcd_stream_open(struct etcd_stream *stream)
{
    etcd_stream_close(stream);

    /* The data and the head are neighbours. */
    json_t *watch = etcd_up_to(etcd_key(stream->prefix, ETCD_DATA, ""),
                               etcd_key(stream->prefix, ETCD_HEAD, "\x01"));
    /* Older releases silently leave out the deletions of the very revision that they were compacted
     * to. Beginning with one that the window has already makes them say that history is missing. */
    etcd_with(watch, "start_revision", json_integer(MAX(stream->window->end / ETCD_STRIDE, 1)));
    etcd_with(watch, "prev_kv", json_true());
    etcd_with(watch, "fragment", json_true());
    AUTO_JSON json_t *body = json_pack("{so}", "create_request", watch);

    struct client_request request = {
        .method = "POST",
        .path = "/v3/watch",
        .json = body,
        .timeout_ms = LONGEST_SILENCE_MS,
        .standing = true,
        .on_message = on_message,
    };
    stream->member = etcd_link_member(stream->link);
    stream->heard_ms = clock_now_ms();
    stream->call = client_send(stream->member, &request, on_ended, stream);
}
