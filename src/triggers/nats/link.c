#include "triggers/nats/link.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timer.h"
#include "triggers/nats/convert.h"
#include "triggers/nats/wire.h"

enum {
    CONNECT_TIMEOUT_MS = 10 * SECOND_MS, /* each server; cnats's own misses DNS and the login */
    REPLY_TIMEOUT_MS = 10 * SECOND_MS,
    CLOSE_PATIENCE_MS = 1500,
    COMPLAIN_EVERY_MS = SECOND_MS,
    INBOX_RANDOM_BYTES = 12,
};

enum phase { PHASE_CONNECTING, PHASE_OPEN, PHASE_LOST, PHASE_CLOSING };

/* A publication or request that is waiting for its end. */
struct errand {
    uint64_t ticket;
    char *subject;
    int64_t due_ms;
    link_done_fn *done;
    void *arg;
};

struct link {
    struct inlet *inlet; /* NULL once it has been told of the close */
    const struct link_events *events;
    void *arg;
    enum phase phase;
    struct timer *deadline; /* of the phase, or of the oldest errand */

    struct wire wire;
    struct worker *worker;
    char *inbox; /* a reply comes to INBOX.TICKET */
    uint64_t last_ticket;
    struct map errands; /* by ticket, oldest first */

    int64_t dropped;
    struct timer *complaint;
};

static void lose(struct link *link, const char *cause)
{
    if (link->phase >= PHASE_LOST)
        return;
    link->phase = PHASE_LOST;
    AUTO_BUFFER struct buffer servers = {0};
    size_t i;
    const json_t *server;
    json_array_foreach(json_object_get(link->wire.config, "servers"), i, server)
        buffer_printf(&servers, "%s%s", i ? "," : "", json_string_value(server));
    inlet_fail(link->inlet, "%s: %s", buffer_string(&servers), cause);
}

static void end_errand(struct link *link, uint64_t ticket, int result, const char *reason,
                       natsMsg *reply)
{
    AUTO_FREE struct errand *errand = map_remove(&link->errands, SLICE_BYTES(ticket));
    if (!errand)
        return;
    free(errand->subject);
    if (link->phase == PHASE_OPEN)
        errand->done(result, reason, reply, errand->arg);
}

/* From the server */

static void take_reply(struct link *link, natsMsg *reply)
{
    int64_t ticket;
    struct slice last_token =
        slice_skip(slice_of(natsMsg_GetSubject(reply)), strlen(link->inbox) + 1);
    if (text_parse_number(last_token, &ticket) < 0)
        return;
    if (natsMsg_IsNoResponders(reply))
        end_errand(link, (uint64_t)ticket, -ENOENT, "nobody answers", NULL);
    else
        end_errand(link, (uint64_t)ticket, 0, NULL, reply);
}

/* The server names the subject that it did not let through, and nothing else ties the two. */
static void take_refusal(struct link *link, const char *refusal)
{
    if (strstr(refusal, "for Subscription") || strstr(refusal, "\"$JS.ACK.") ||
        strstr(refusal, "\"$JS.API.CONSUMER.")) {
        lose(link, refusal);
        return;
    }
    inlet_complain(link->inlet, "%s", refusal);

    uint64_t last_ticket = link->last_ticket;
    MAP_FOR_EACH(entry, &link->errands) {
        const struct errand *errand = entry->value;
        AUTO_FREE char *quoted = xasprintf("\"%s\"", errand->subject);
        if (errand->ticket <= last_ticket && strstr(refusal, quoted))
            end_errand(link, errand->ticket, -EACCES, refusal, NULL);
    }
}

static void on_complaint_due(void *arg)
{
    struct link *link = arg;
    if (link->phase == PHASE_OPEN)
        inlet_complain(link->inlet, "%" PRId64 " messages have been dropped for want of room",
                       link->dropped);
}

static void on_relayed(void *arg)
{
    struct link *link = arg;
    /* While it connects, all this waits for on_connected. */
    if (link->phase != PHASE_OPEN)
        return;
    /* First, so that whatever came before a close is seen before it. */
    struct relay_news news = relay_take_news(link->wire.relay);

    for (natsMsg *reply; (reply = relay_take(link->wire.relay, RELAY_REPLIES));) {
        take_reply(link, reply);
        natsMsg_Destroy(reply);
    }
    if (link->phase == PHASE_OPEN && link_waiting(link))
        link->events->readable(link->arg);

    link->dropped += news.dropped;
    if (news.dropped)
        timer_start_by(link->complaint, COMPLAIN_EVERY_MS);
    if (news.is_closed)
        lose(link, news.closure.message);
    else if (news.is_refused)
        take_refusal(link, news.refusal.message);
}

natsMsg *link_take(struct link *link)
{
    return relay_take(link->wire.relay, RELAY_MESSAGES);
}

size_t link_waiting(const struct link *link)
{
    return relay_waiting(link->wire.relay, RELAY_MESSAGES);
}

const char *link_subject(const struct link *link)
{
    return link->wire.subject;
}

/* From the worker */

static void on_connected(struct link *link, const struct wire_job *job)
{
    if (job->result < 0)
        lose(link, job->reason);
    if (link->phase != PHASE_CONNECTING)
        return;
    link->phase = PHASE_OPEN;
    timer_stop(link->deadline);
    link->events->ready(link->arg);
    on_relayed(link);
}

static void report_closed(struct link *link)
{
    if (link->inlet)
        inlet_closed(take_ptr(&link->inlet));
}

static void link_free(struct link *link)
{
    worker_free(link->worker);
    relay_close(link->wire.relay);
    MAP_FOR_EACH(entry, &link->errands)
        end_errand(link, ((struct errand *)entry->value)->ticket, -ECANCELED, NULL, NULL);
    map_release(&link->errands);
    timer_free(link->deadline);
    timer_free(link->complaint);
    json_decref(link->wire.config);
    json_decref(link->wire.secret);
    free(link->wire.name);
    free(link->wire.replies);
    free(link->wire.subject);
    free(link->wire.queue_group);
    free(link->inbox);
    free(link);
}

static void on_job_done(struct worker_job *finished)
{
    AUTO_FREE struct wire_job *job = CONTAINER_OF(finished, struct wire_job, job);
    struct link *link = job->owner;
    if (job->action == WIRE_CONNECT) {
        on_connected(link, job);
    } else if (job->action == WIRE_CLOSE) {
        report_closed(link);
        link_free(link);
    } else if (job->result < 0 || job->action == WIRE_SEND_SURELY) {
        /* Part of a message may have gone, so nothing more can follow it. */
        if (job->result == -EIO)
            lose(link, job->reason);
        end_errand(link, job->ticket, job->result, job->reason, NULL);
    }
    natsMsg_Destroy(job->msg);
    free(job->reason);
}

/* To the server */

static void submit(struct link *link, enum wire_action action, natsMsg *msg, uint64_t ticket)
{
    struct wire_job *job = xmalloc(sizeof *job);
    *job = (struct wire_job){
        .job.done = on_job_done, .action = action, .msg = msg, .ticket = ticket, .owner = link};
    worker_submit(link->worker, &job->job);
}

static uint64_t begin_errand(struct link *link, const char *subject, link_done_fn *done, void *arg)
{
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){
        .ticket = ++link->last_ticket,
        .subject = xstrdup(subject),
        .due_ms = clock_now_ms() + REPLY_TIMEOUT_MS,
        .done = done,
        .arg = arg,
    };
    map_put(&link->errands, SLICE_BYTES(errand->ticket), errand);
    timer_start_by(link->deadline, REPLY_TIMEOUT_MS);
    return errand->ticket;
}

void link_send(struct link *link, const char *subject, const char *reply_to, const char *text)
{
    submit(link, WIRE_SEND, convert_from_bytes(subject, reply_to, slice_of(text)), 0);
}

void link_publish(struct link *link, const char *subject, const struct event *content,
                  link_done_fn *done, void *arg)
{
    uint64_t ticket = begin_errand(link, subject, done, arg);
    submit(link, WIRE_SEND_SURELY, convert_from_event(subject, NULL, content), ticket);
}

void link_request(struct link *link, const char *subject, const struct event *content,
                  link_done_fn *done, void *arg)
{
    uint64_t ticket = begin_errand(link, subject, done, arg);
    AUTO_FREE char *reply_to = xasprintf("%s.%" PRIu64, link->inbox, ticket);
    submit(link, WIRE_SEND, convert_from_event(subject, reply_to, content), ticket);
}

void link_unsubscribe(struct link *link)
{
    submit(link, WIRE_UNSUBSCRIBE, NULL, 0);
}

/* Life */

static void check_errands(struct link *link)
{
    const struct map_entry *entry = LIST_FIRST(&link->errands.entries, struct map_entry, order);
    if (!entry)
        return;
    const struct errand *oldest = entry->value;
    int64_t left_ms = oldest->due_ms - clock_now_ms();
    if (left_ms > 0) {
        timer_start(link->deadline, left_ms);
    } else {
        AUTO_FREE char *cause = xasprintf("the server has stopped answering %s", oldest->subject);
        lose(link, cause);
    }
}

static void on_deadline(void *arg)
{
    struct link *link = arg;
    if (link->phase == PHASE_CONNECTING)
        lose(link, "connecting timed out");
    else if (link->phase == PHASE_OPEN)
        check_errands(link);
    else if (link->phase == PHASE_CLOSING)
        report_closed(link); /* The link goes when its worker is free again. */
}

struct link *link_open(struct inlet *inlet, const struct source_options *options,
                       const char *subject, const char *queue_group,
                       const struct link_events *events, void *arg)
{
    struct link *link = xmalloc(sizeof *link);
    AUTO_FREE char *unique = random_hex(INBOX_RANDOM_BYTES);
    *link = (struct link){
        .inlet = inlet,
        .events = events,
        .arg = arg,
        .inbox = xasprintf("_INBOX.%s", unique),
        .deadline = timer_new(options->loop, on_deadline, link),
        .complaint = timer_new(options->loop, on_complaint_due, link),
    };
    link->wire = (struct wire){
        .config = json_deep_copy(options->config),
        .secret = json_deep_copy(options->secret),
        .name = xstrdup(options->consumer),
        .replies = xasprintf("%s.*", link->inbox),
        .subject = xstrdup(subject ?: link->inbox),
        .queue_group = queue_group ? xstrdup(queue_group) : NULL,
        .relay = relay_new(options->loop, on_relayed, link),
    };
    link->worker = worker_new(options->loop, wire_run, &link->wire);
    submit(link, WIRE_CONNECT, NULL, 0);
    size_t servers = json_array_size(json_object_get(options->config, "servers"));
    timer_start(link->deadline, (int64_t)servers * CONNECT_TIMEOUT_MS);
    return link;
}

void link_close(struct link *link)
{
    timer_start(link->deadline, link->phase == PHASE_OPEN ? CLOSE_PATIENCE_MS : 0);
    link->phase = PHASE_CLOSING;
    submit(link, WIRE_CLOSE, NULL, 0);
}
