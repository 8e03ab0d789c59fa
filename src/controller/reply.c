#include "controller/reply.h"

#include "base/clock.h"
#include "base/timer.h"

#define HEARTBEAT_MS (8 * SECOND_MS)

struct http_request *reply_detach(struct reply *reply)
{
    struct http_request *request = reply->request;
    timer_free(reply->silence);
    list_remove(&reply->node);
    reply->type->release(reply);
    return request;
}

static void on_drain(void *arg)
{
    reply_pump(arg);
}

static void on_abort(void *arg)
{
    struct reply *reply = arg;
    reply->request = NULL;
    if (!reply->fetching)
        reply_detach(reply);
}

/* A deleted pod's address goes with it, so no reset ever follows its last word. */
static void on_half_close(void *arg)
{
    struct reply *reply = arg;
    if (reply->controller->role->in_cluster && reply->type->is_open_ended && reply->silence) {
        reply->is_abandoned = true;
        timer_start(reply->silence, 0);
    }
}

static void on_silence(void *arg)
{
    struct reply *reply = arg;
    if (reply->is_abandoned && reply->request) {
        http_response_abort(reply->request);
        on_abort(reply);
        return;
    }
    timer_start(reply->silence, HEARTBEAT_MS);
    if (reply->request && !http_response_is_congested(reply->request))
        reply->type->heartbeat(reply);
}

void reply_start(struct reply *reply, const struct reply_type *type, const struct call *call)
{
    static const struct http_request_events events = {
        .on_drain = on_drain, .on_abort = on_abort, .on_half_close = on_half_close};

    *reply =
        (struct reply){type, call->controller, call->request, call->identity, HTTP_LENGTH_UNKNOWN};
    reply->is_leaders = call->is_leaders;
    list_append(&call->controller->replies, &reply->node);
    if (type->heartbeat)
        reply->silence = timer_new(call->controller->role->loop, on_silence, reply);
    http_request_listen(call->request, &events, reply);
    reply_pump(reply);
}

void reply_pump(struct reply *reply)
{
    if (reply->fetching || (reply->begun && http_response_is_congested(reply->request)))
        return;
    /* A fetch that starts may also finish, and release the reply, before it returns. */
    reply->fetching = true;
    if (!reply->type->fetch(reply))
        reply->fetching = false;
}

bool reply_resume(struct reply *reply, int code, const struct error *err)
{
    reply->fetching = false;
    if (reply->request && code >= 0)
        return true;

    if (reply->request && reply->begun)
        http_response_abort(reply->request);
    else if (reply->request)
        call_refuse(reply->request, call_status_of(code), err->message, NULL);
    reply_detach(reply);
    return false;
}

void reply_write(struct reply *reply, struct slice bytes)
{
    if (reply->silence && !reply->is_abandoned && (bytes.length || !reply->begun))
        timer_start(reply->silence, HEARTBEAT_MS);
    if (!reply->begun) {
        reply->begun = true;
        http_response_begin(reply->request, 200);
        http_response_header(reply->request, SLICE("Content-Type"),
                             slice_of(reply->type->content_type));
        http_response_body(reply->request, reply->length);
    }
    if (bytes.length)
        http_response_write(reply->request, bytes);
}

void reply_end(struct reply *reply)
{
    reply_write(reply, SLICE(""));
    http_response_end(reply_detach(reply));
}

void replies_end_open_ended(struct controller *controller, void (*pass_on)(const struct call *call))
{
    LIST_FOR_EACH(reply, &controller->replies, struct reply, node) {
        struct call call = {controller, reply->request, reply->identity};
        if (!reply->type->is_open_ended || !call.request)
            continue;
        bool has_begun = reply->begun;
        on_abort(reply);
        if (has_begun)
            http_response_end(call.request);
        else
            pass_on(&call);
    }
}

void replies_end_lapsed(struct controller *controller,
                        bool (*has_lapsed)(const struct reply *reply, void *arg), void *arg)
{
    LIST_FOR_EACH(reply, &controller->replies, struct reply, node) {
        struct http_request *request = reply->request;
        if (!reply->type->is_open_ended || !request || !has_lapsed(reply, arg))
            continue;
        bool has_begun = reply->begun;
        on_abort(reply);
        if (has_begun)
            http_response_end(request);
        else
            http_refuse_token(request, "the token has expired or been revoked");
    }
}

bool replies_include_leaders(const struct controller *controller)
{
    LIST_FOR_EACH(reply, &controller->replies, struct reply, node)
        if (reply->is_leaders)
            return true;
    return false;
}

bool replies_hold_data(const struct controller *controller)
{
    LIST_FOR_EACH(reply, &controller->replies, struct reply, node)
        if (reply->type->holds_data)
            return true;
    return false;
}

size_t replies_count(const struct controller *controller, const struct reply_type *type)
{
    size_t count = 0;
    LIST_FOR_EACH(reply, &controller->replies, struct reply, node)
        count += reply->type == type;
    return count;
}
