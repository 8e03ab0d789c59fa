#include "controller/dispatch.h"

#include <inttypes.h>

#include "base/timer.h"
#include "controller/reply.h"
#include "controller/sorter.h"
#include "controller/staffing.h"
#include "model/trigger.h"
#include "queue/address.h"

enum { MAILBOXES_IN_A_READ = 64, LAG_INTERVAL_MS = 250 };

struct mailbox {
    char *name;
    char *opening; /* how each of its lines starts */
    int64_t due, delayed;
    struct list_node in_lanes; /* unless it is for async calls */

    struct carrier *carrier; /* NULL until the directory is loaded, and for an orphan */
    struct list_node membership, in_unread, in_untold;
    int64_t window, last_sent, told_lag;
    bool at_window;
};

/* Exists while it has a mailbox or a stream. */
struct carrier {
    struct dispatch *dispatch;
    char *name;
    struct list streams, mailboxes;
    struct list unread; /* mailboxes that may have something to send, in turn */
    struct list untold; /* those whose lag has changed */
    struct timer *lag_timer;
    bool lags_are_due;
};

struct carrier_stream {
    struct reply reply;
    struct list_node node;
    struct carrier *carrier;
    /* Of the read under way. They own their names, since a mailbox may go meanwhile. */
    struct queue_cursor cursors[MAILBOXES_IN_A_READ];
    size_t cursor_count;
};

struct dispatch {
    struct post *post;
    struct map mailboxes, carriers; /* by name */
    struct map lanes;               /* NAMESPACE/TRIGGER: struct list of its mailboxes */
    size_t call_mailboxes;
    struct timer *pump_timer;
};

/* Carriers */

static void pump(struct carrier *carrier)
{
    if (carrier && carrier->streams.first)
        reply_pump(&LIST_FIRST(&carrier->streams, struct carrier_stream, node)->reply);
}

static void on_lags_due(void *arg);

static struct carrier *make_carrier(struct dispatch *dispatch, const char *name)
{
    struct carrier *carrier = map_get(&dispatch->carriers, slice_of(name));
    if (carrier)
        return carrier;
    carrier = xmalloc(sizeof *carrier);
    *carrier = (struct carrier){
        .dispatch = dispatch,
        .name = xstrdup(name),
        .lag_timer = timer_new(dispatch->post->controller->role->loop, on_lags_due, carrier),
    };
    map_put(&dispatch->carriers, slice_of(name), carrier);
    return carrier;
}

static void drop_if_idle(struct carrier *carrier)
{
    if (!carrier || carrier->streams.first || carrier->mailboxes.first)
        return;
    map_remove(&carrier->dispatch->carriers, slice_of(carrier->name));
    timer_free(carrier->lag_timer);
    free(carrier->name);
    free(carrier);
}

static void on_lags_due(void *arg)
{
    struct carrier *carrier = arg;
    carrier->lags_are_due = true;
    pump(carrier);
}

/* Mailboxes */

static void mark_unread(struct mailbox *mailbox)
{
    if (!mailbox->in_unread.owner)
        list_append(&mailbox->carrier->unread, &mailbox->in_unread);
}

static void mark_untold(struct mailbox *mailbox)
{
    if (!mailbox->in_untold.owner)
        list_append(&mailbox->carrier->untold, &mailbox->in_untold);
    timer_start_by(mailbox->carrier->lag_timer, LAG_INTERVAL_MS);
}

static void rewind_mailbox(struct mailbox *mailbox)
{
    mailbox->last_sent = mailbox->told_lag = 0;
    mark_unread(mailbox);
    mark_untold(mailbox);
}

static void assign(struct mailbox *mailbox, struct carrier *carrier)
{
    struct carrier *old = mailbox->carrier;
    if (carrier == old)
        return;
    list_remove(&mailbox->membership);
    list_remove(&mailbox->in_unread);
    list_remove(&mailbox->in_untold);
    drop_if_idle(old);

    mailbox->carrier = carrier;
    if (carrier) {
        list_append(&carrier->mailboxes, &mailbox->membership);
        rewind_mailbox(mailbox);
    }
}

static void review(struct dispatch *dispatch, struct mailbox *mailbox)
{
    struct address address = address_parse(mailbox->name);
    struct delivery_policy for_calls = trigger_policy(NULL, NULL);
    const char *carrier = TRIGGER_TYPE_QUEUE;
    int64_t window = (int64_t)trigger_window(&for_calls);

    if (address.kind == ADDRESS_LANE) {
        const struct directory_trigger *trigger =
            directory_owner(dispatch->post->directory, &address);
        if (!trigger) {
            assign(mailbox, NULL);
            sorter_add(dispatch->post->sorter, mailbox->name);
            return;
        }
        carrier = trigger->carrier;
        window = trigger->window;
    }
    assign(mailbox, make_carrier(dispatch, carrier));
    if (window > mailbox->window)
        mark_unread(mailbox);
    mailbox->window = window;
}

/* Names hold nothing that JSON escapes. */
static char *opening_of(const struct address *address)
{
    if (address->kind == ADDRESS_CALLS)
        return xasprintf("{\"namespace\":\"%.*s\",\"function\":\"%.*s\",",
                         SLICE_ARGS(address->namespace), SLICE_ARGS(address->name));
    return xasprintf(
        "{\"namespace\":\"%.*s\",\"trigger\":\"%.*s\",\"uid\":\"%.*s\",\"lane\":\"%.*s\",",
        SLICE_ARGS(address->namespace), SLICE_ARGS(address->name), SLICE_ARGS(address->uid),
        SLICE_ARGS(address->lane));
}

static char *key_of_lanes(struct slice namespace, struct slice trigger)
{
    return xasprintf("%.*s/%.*s", SLICE_ARGS(namespace), SLICE_ARGS(trigger));
}

static void enrol(struct dispatch *dispatch, struct mailbox *mailbox, const struct address *address)
{
    if (address->kind == ADDRESS_CALLS) {
        if (dispatch->call_mailboxes++ == 0)
            staffing_set_queue_busy(dispatch->post->controller, true);
        return;
    }
    AUTO_FREE char *key = key_of_lanes(address->namespace, address->name);
    struct list *lanes = map_get(&dispatch->lanes, slice_of(key)) ?: xcalloc(1, sizeof *lanes);
    map_put(&dispatch->lanes, slice_of(key), lanes);
    list_append(lanes, &mailbox->in_lanes);
}

static void strike_off(struct dispatch *dispatch, struct mailbox *mailbox)
{
    struct address address = address_parse(mailbox->name);
    if (address.kind == ADDRESS_CALLS) {
        if (--dispatch->call_mailboxes == 0)
            staffing_set_queue_busy(dispatch->post->controller, false);
        return;
    }
    const struct list *lanes = mailbox->in_lanes.owner;
    list_remove(&mailbox->in_lanes);
    if (!lanes->length) {
        AUTO_FREE char *key = key_of_lanes(address.namespace, address.name);
        free(map_remove(&dispatch->lanes, slice_of(key)));
    }
}

static struct mailbox *new_mailbox(struct dispatch *dispatch, const char *name)
{
    struct address address = address_parse(name);
    struct mailbox *mailbox = xmalloc(sizeof *mailbox);
    *mailbox = (struct mailbox){.name = xstrdup(name), .opening = opening_of(&address)};
    map_put(&dispatch->mailboxes, slice_of(name), mailbox);
    enrol(dispatch, mailbox, &address);
    if (directory_revision(dispatch->post->directory) >= 0)
        review(dispatch, mailbox);
    return mailbox;
}

/* An empty mailbox stays until its stream has been told so. */
static void drop_if_spent(struct dispatch *dispatch, struct mailbox *mailbox)
{
    if (mailbox->due + mailbox->delayed > 0 || (mailbox->carrier && mailbox->told_lag))
        return;
    strike_off(dispatch, mailbox);
    assign(mailbox, NULL);
    map_remove(&dispatch->mailboxes, slice_of(mailbox->name));
    free(mailbox->name);
    free(mailbox->opening);
    free(mailbox);
}

void dispatch_note(struct dispatch *dispatch, const struct queue_change *change)
{
    struct mailbox *mailbox = map_get(&dispatch->mailboxes, slice_of(change->mailbox))
                                  ?: new_mailbox(dispatch, change->mailbox);
    mailbox->due = change->due;
    mailbox->delayed = change->delayed;

    if (mailbox->carrier) {
        if (mailbox->at_window ? change->lost : change->gained)
            mark_unread(mailbox);
        mark_untold(mailbox);
    }
    drop_if_spent(dispatch, mailbox);
    /* Later, so that one read serves all the mailboxes of a commit. */
    timer_start_by(dispatch->pump_timer, 0);
}

void dispatch_review(struct dispatch *dispatch, struct slice namespace, struct slice trigger)
{
    AUTO_FREE char *key = key_of_lanes(namespace, trigger);
    const struct list *lanes = map_get(&dispatch->lanes, slice_of(key));
    if (!lanes)
        return;
    LIST_FOR_EACH(mailbox, lanes, struct mailbox, in_lanes) {
        review(dispatch, mailbox);
        drop_if_spent(dispatch, mailbox);
    }
    timer_start_by(dispatch->pump_timer, 0);
}

void dispatch_review_all(struct dispatch *dispatch)
{
    MAP_FOR_EACH(entry, &dispatch->mailboxes) {
        review(dispatch, entry->value);
        drop_if_spent(dispatch, entry->value);
    }
    timer_start_by(dispatch->pump_timer, 0);
}

int64_t dispatch_count(const struct dispatch *dispatch, const char *name)
{
    const struct mailbox *mailbox = map_get(&dispatch->mailboxes, slice_of(name));
    return mailbox ? mailbox->due + mailbox->delayed : 0;
}

static void pump_all(void *arg)
{
    struct dispatch *dispatch = arg;
    MAP_FOR_EACH(entry, &dispatch->carriers)
        pump(entry->value);
}

struct dispatch *dispatch_new(struct post *post)
{
    struct dispatch *dispatch = xcalloc(1, sizeof *dispatch);
    dispatch->post = post;
    dispatch->pump_timer = timer_new(post->controller->role->loop, pump_all, dispatch);
    return dispatch;
}

/* Streams */

static void send_lags(struct carrier_stream *stream)
{
    struct carrier *carrier = stream->carrier;
    LIST_FOR_EACH(mailbox, &carrier->untold, struct mailbox, in_untold) {
        if (http_response_is_congested(stream->reply.request))
            return;
        if (mailbox->due != mailbox->told_lag) {
            AUTO_FREE char *line =
                xasprintf("%s\"lag\":%" PRId64 "}\n", mailbox->opening, mailbox->due);
            reply_write(&stream->reply, slice_of(line));
        }
        mailbox->told_lag = mailbox->due;
        list_remove(&mailbox->in_untold);
        drop_if_spent(carrier->dispatch, mailbox);
    }
    carrier->lags_are_due = false;
}

static void append_event(struct buffer *out, const struct mailbox *mailbox,
                         const struct queue_entry *entry)
{
    buffer_append(out, slice_of(mailbox->opening));
    buffer_append(out, SLICE("\"receipt\":\""));
    buffer_append_number(out, (uint64_t)entry->id);
    buffer_append(out, entry->begun ? SLICE("\",\"begun\":true") : SLICE("\""));
    buffer_append(out, SLICE(",\"event\":"));
    buffer_append(out, slice_of(entry->event));
    buffer_append(out, SLICE("}\n"));
}

static void forget_cursors(struct carrier_stream *stream)
{
    while (stream->cursor_count)
        free((char *)stream->cursors[--stream->cursor_count].mailbox);
}

/* Puts each mailbox that was read in ret, or NULL if it is no longer this carrier's. */
static void take_stops(struct carrier_stream *stream, struct mailbox **ret)
{
    struct carrier *carrier = stream->carrier;
    for (size_t i = stream->cursor_count; i-- > 0;) {
        const struct queue_cursor *cursor = &stream->cursors[i];
        struct mailbox *mailbox = map_get(&carrier->dispatch->mailboxes, slice_of(cursor->mailbox));
        ret[i] = mailbox && mailbox->carrier == carrier ? mailbox : NULL;
        if (!ret[i])
            continue;
        mailbox->at_window = cursor->stop == QUEUE_AT_WINDOW;
        if (cursor->stop == QUEUE_AT_PAGE_END)
            list_prepend(&carrier->unread, &mailbox->in_unread);
    }
    forget_cursors(stream);
}

static void on_mail(struct queue_result *result, void *arg)
{
    struct carrier_stream *stream = arg;
    if (!reply_resume(&stream->reply, result->code, &result->error))
        return;

    struct mailbox *mailboxes[MAILBOXES_IN_A_READ] = {0};
    take_stops(stream, mailboxes);
    AUTO_BUFFER struct buffer out = {0};
    for (size_t i = 0; i < result->count; i++) {
        struct mailbox *mailbox = mailboxes[result->entries[i].cursor];
        if (!mailbox)
            continue;
        append_event(&out, mailbox, &result->entries[i]);
        mailbox->last_sent = result->entries[i].id;
        /* Having had a turn, it goes behind those that the page had no room for. */
        if (mailbox->in_unread.owner)
            list_append(&stream->carrier->unread, &mailbox->in_unread);
    }
    reply_write(&stream->reply, buffer_slice(&out));
    reply_pump(&stream->reply);
}

static bool fetch_mail(struct reply *reply)
{
    struct carrier_stream *stream = CONTAINER_OF(reply, struct carrier_stream, reply);
    struct carrier *carrier = stream->carrier;
    reply_write(reply, SLICE(""));
    if (carrier->streams.first != &stream->node)
        return false;
    if (carrier->lags_are_due)
        send_lags(stream);

    LIST_FOR_EACH(mailbox, &carrier->unread, struct mailbox, in_unread) {
        if (stream->cursor_count == MAILBOXES_IN_A_READ)
            break;
        list_remove(&mailbox->in_unread);
        stream->cursors[stream->cursor_count++] =
            (struct queue_cursor){xstrdup(mailbox->name), mailbox->last_sent, mailbox->window};
    }
    struct queue_query query = {QUEUE_MAIL, .cursors = stream->cursors,
                                .cursor_count = stream->cursor_count};
    if (stream->cursor_count)
        queue_read(carrier->dispatch->post->queue, &query, on_mail, stream);
    return stream->cursor_count > 0;
}

static void send_heartbeat(struct reply *reply)
{
    reply_write(reply, SLICE("\n"));
}

static void release_stream(struct reply *reply)
{
    AUTO_FREE struct carrier_stream *stream = CONTAINER_OF(reply, struct carrier_stream, reply);
    struct carrier *carrier = stream->carrier;
    struct dispatch *dispatch = carrier->dispatch;
    forget_cursors(stream);

    /* While the stream is listed, the carrier outlasts its mailboxes. */
    if (carrier->streams.first == &stream->node) {
        LIST_FOR_EACH(mailbox, &carrier->mailboxes, struct mailbox, membership) {
            rewind_mailbox(mailbox);
            drop_if_spent(dispatch, mailbox);
        }
    }
    list_remove(&stream->node);
    drop_if_idle(carrier);
    timer_start_by(dispatch->pump_timer, 0);
}

void dispatch_stream(const struct call *call)
{
    static const struct reply_type type = {"application/x-ndjson", fetch_mail, release_stream,
                                           send_heartbeat, .is_open_ended = true};
    AUTO_FREE char *name = http_request_parameter(call->request, "carrier");
    struct error err;
    if (!name || name_check(name, &err) < 0) {
        http_respond_problem(call->request, 400, "the parameter carrier must name a trigger type");
        return;
    }
    const char *own_type = identity_trigger_type(&call->identity);
    if (own_type && strcmp(own_type, name) != 0) {
        http_respond_problem(call->request, 403, "the %s carries only for its own type",
                             call->identity.name);
        return;
    }
    if (!post_is_ready(call, dispatch_stream))
        return;

    struct carrier_stream *stream = xcalloc(1, sizeof *stream);
    stream->carrier = make_carrier(call->controller->post->dispatch, name);
    list_append(&stream->carrier->streams, &stream->node);
    reply_start(&stream->reply, &type, call);
}
