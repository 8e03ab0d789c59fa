#include "triggers/nats/wire.h"

#include "base/clock.h"
#include "nats/dial.h"

enum { FLUSH_TIMEOUT_MS = 5 * SECOND_MS, LAST_FLUSH_TIMEOUT_MS = SECOND_MS };

static natsStatus subscribe(struct wire *wire, enum relay_line line, const char *subject,
                            const char *group, natsMsgHandler handler)
{
    natsSubscription **subscription = &wire->subscriptions[line];
    natsStatus status;
    if (group)
        status = natsConnection_QueueSubscribe(subscription, wire->connection, subject, group,
                                               handler, wire->relay);
    else
        status =
            natsConnection_Subscribe(subscription, wire->connection, subject, handler, wire->relay);
    if (status != NATS_OK)
        return status;

    /* If this fails the reference is kept for good, as nothing says when the handler is done. */
    relay_ref(wire->relay);
    return natsSubscription_SetOnCompleteCB(*subscription, relay_unref, wire->relay);
}

static int connect_and_subscribe(struct wire *wire, struct error *err)
{
    const struct dial_events events = {relay_on_error, relay_on_closed, wire->relay};
    relay_ref(wire->relay);
    int r = dial(wire->config, wire->secret, wire->name, &events, &wire->connection, err);
    if (r < 0) {
        relay_unref(wire->relay);
        return r;
    }

    natsStatus status = subscribe(wire, RELAY_REPLIES, wire->replies, NULL, relay_on_reply);
    if (status == NATS_OK)
        status =
            subscribe(wire, RELAY_MESSAGES, wire->subject, wire->queue_group, relay_on_message);
    if (status == NATS_OK)
        status = natsConnection_FlushTimeout(wire->connection, FLUSH_TIMEOUT_MS);
    if (status != NATS_OK)
        return dial_explain(status, err);

    const char *refusal;
    if (natsConnection_GetLastError(wire->connection, &refusal) == NATS_NOT_PERMITTED)
        return error_say(err, -EACCES, "%s", refusal);
    return 0;
}

static int send_message(struct wire *wire, natsMsg *msg, struct error *err)
{
    if (!wire->connection)
        return error_say(err, -ENOTCONN, "not connected");
    natsStatus status = natsConnection_PublishMsg(wire->connection, msg);
    if (status == NATS_OK)
        return 0;
    int r = dial_explain(status, err);
    return status == NATS_MAX_PAYLOAD ? -EINVAL : r;
}

static void hang_up(struct wire *wire)
{
    for (enum relay_line line = 0; line < RELAY_LINES; line++)
        natsSubscription_Destroy(take_ptr(&wire->subscriptions[line]));
    /* Besides sending the last acknowledgements, this lets a message on its way arrive. cnats would
     * leak the part that it had read. */
    if (wire->connection)
        natsConnection_FlushTimeout(wire->connection, LAST_FLUSH_TIMEOUT_MS);
    natsConnection_Destroy(take_ptr(&wire->connection));
}

static int perform(struct wire *wire, const struct wire_job *job, struct error *err)
{
    switch (job->action) {
    case WIRE_CONNECT:
        return connect_and_subscribe(wire, err);
    case WIRE_SEND:
    case WIRE_SEND_SURELY:
        return send_message(wire, job->msg, err);
    case WIRE_UNSUBSCRIBE:
        natsSubscription_Unsubscribe(wire->subscriptions[RELAY_MESSAGES]);
        break;
    case WIRE_CLOSE:
        hang_up(wire);
        break;
    }
    return 0;
}

static void finish(struct worker *worker, struct wire_job *job, int result, const struct error *err)
{
    job->result = result;
    job->reason = result < 0 ? xstrdup(err->message) : NULL;
    worker_finish(worker, &job->job);
}

/* One round trip confirms them all. */
static void confirm(struct wire *wire, struct worker *worker, struct list *sent)
{
    if (!sent->first)
        return;
    struct error err;
    natsStatus status = natsConnection_FlushTimeout(wire->connection, FLUSH_TIMEOUT_MS);
    int r = status == NATS_OK ? 0 : dial_explain(status, &err);
    LIST_FOR_EACH(job, sent, struct wire_job, job.node)
        finish(worker, job, r, &err);
}

void wire_run(struct worker *worker, struct list *batch, void *arg)
{
    struct wire *wire = arg;
    struct list sent = {0};
    LIST_FOR_EACH(job, batch, struct wire_job, job.node) {
        if (job->action == WIRE_CLOSE)
            confirm(wire, worker, &sent);
        struct error err;
        int r = perform(wire, job, &err);
        if (r == 0 && job->action == WIRE_SEND_SURELY)
            list_append(&sent, &job->job.node);
        else
            finish(worker, job, r, &err);
    }
    confirm(wire, worker, &sent);
}
