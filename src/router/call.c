#include "router/call.h"

#include "base/units.h"
#include "router/access.h"
#include "router/lasting.h"
#include "router/offers.h"
#include "router/queue.h"
#include "router/relay.h"
#include "router/spans.h"

enum {
    MAX_GATHERED_BODY = 64 * KIB,
    MAX_SPARE_CALLS = 1024,
    KEPT_CAPACITY = 2 * KIB,
};

const char *call_start_kind(const struct call *call)
{
    const struct instance *instance = call->slot ? call->slot->instance : NULL;
    bool has_waited = instance && instance->start[0] && call->queued_us <= instance->started_us;
    return has_waited ? instance->start : NULL;
}

void call_tell_start(struct call *call)
{
    const char *start = call_start_kind(call);
    if (!start)
        return;
    http_response_header(call->request, SLICE("Kaon-Start"), slice_of(start));
    http_request_remark(call->request, "start", slice_of(start));
}

void call_note_problem(struct call *call, enum problem_kind kind)
{
    if (call->error)
        return;
    call->status = problem_status(kind);
    call->error = problem_error(kind);
}

void call_answer_problem(struct call *call, enum problem_kind kind, const char *detail,
                         const char *cause)
{
    call_note_problem(call, kind);
    if (!call->request)
        return;
    if (call->responding) {
        http_response_abort(take_ptr(&call->request));
        return;
    }

    json_t *members = NULL;
    if (call->authenticated && call->reports_failure && call->body.length)
        members = json_pack("{s:o}", "trace", json_text(buffer_slice(&call->body)));
    bool explained = call->authenticated && cause && *cause;
    AUTO_FREE char *text = explained ? xasprintf("%s: %s", detail, cause) : xstrdup(detail);
    problem_begin(call->request, kind);
    call_tell_start(call);
    http_response_problem(take_ptr(&call->request), text, members);
}

void call_log(struct call *call, const char *message)
{
    if (call->target)
        link_log_failure(call->router->link, call->target, call->slot ? call->slot->instance : NULL,
                         (struct slice){call->id, sizeof call->id}, message);
}

static void on_body(struct slice bytes, void *arg)
{
    struct call *call = arg;
    if (call->state == CALL_GATHERING)
        buffer_append(&call->body, bytes);
    else if (call->state == CALL_RUNNING)
        relay_send_body(call, bytes);
}

static void admit_gathered(struct call *call)
{
    struct error err;
    if (call->structured && headers_from_envelope(&call->head, &call->body, &err) < 0)
        queue_fail(call, PROBLEM_MALFORMED, err.message, NULL);
    else
        queue_admit(call);
}

static void on_body_end(void *arg)
{
    struct call *call = arg;
    call->body_ended = true;
    if (call->state == CALL_GATHERING)
        admit_gathered(call);
    else if (call->state == CALL_RUNNING)
        relay_end_body(call);
}

static void adopt_body(struct call *call, struct buffer *body)
{
    buffer_release(&call->body);
    call->body = *body;
    *body = (struct buffer){0};
    on_body_end(call);
}

static void on_drain(void *arg)
{
    struct call *call = arg;
    if (call->state == CALL_RUNNING)
        relay_resume(call);
}

static void on_abort(void *arg)
{
    struct call *call = arg;
    call->request = NULL;
    if (call->state == CALL_OFFERED)
        offers_withdraw(call->offered_to);
    if (call->state == CALL_RUNNING)
        relay_abandon(call);
    else if (call->state != CALL_BROKEN && call->state != CALL_OFFERED)
        queue_finish(call);
}

static void on_half_close(void *arg)
{
    struct call *call = arg;
    if (call->lasting)
        lasting_note_hang_up(call);
}

static void on_deadline(void *arg)
{
    struct call *call = arg;
    if (call->state == CALL_GATHERING) {
        int64_t limit_ms = call->router->role->settings.client_timeout_ms;
        AUTO_FREE char *detail =
            xasprintf("the request's body took more than %s", duration_format(limit_ms).text);
        queue_fail(call, PROBLEM_SLOW_CLIENT, detail, NULL);
    } else if (call->state == CALL_WAITING) {
        queue_time_out(call);
    } else if (call->state == CALL_OFFERED) {
        offers_close(call->offered_to);
        queue_serve(call->target);
    } else {
        relay_time_out(call);
    }
}

static struct buffer emptied(struct buffer buffer)
{
    if (buffer.capacity > KEPT_CAPACITY)
        buffer_release(&buffer);
    buffer.length = 0;
    return buffer;
}

static struct call *call_new(struct router *router)
{
    struct call *call = LIST_FIRST(&router->spare_calls, struct call, in_line);
    if (call) {
        list_remove(&call->in_line);
        return call;
    }
    call = xmalloc(sizeof *call);
    *call = (struct call){
        .router = router,
        .deadline = timer_new(router->role->loop, on_deadline, call),
    };
    return call;
}

void call_free(struct call *call)
{
    struct router *router = call->router;
    list_remove(&call->of_function);
    if (call->backlog)
        backlog_release(call->backlog);
    if (router->spare_calls.length == MAX_SPARE_CALLS) {
        timer_free(call->deadline);
        buffer_release(&call->head);
        buffer_release(&call->body);
        free(call);
        return;
    }
    timer_stop(call->deadline);
    *call = (struct call){
        .router = router,
        .deadline = call->deadline,
        .head = emptied(call->head),
        .body = emptied(call->body),
    };
    list_prepend(&router->spare_calls, &call->in_line);
}

static void gather_body(struct call *call)
{
    http_request_count_body(call->request);
    timer_start(call->deadline, call->router->role->settings.client_timeout_ms);
}

bool call_start(struct router *router, struct http_request *request, struct function *function,
                int64_t revision, const struct origin *origin)
{
    static const struct http_request_events events = {on_body, on_body_end, on_drain, on_abort,
                                                      on_half_close};

    const struct settings *settings = &router->role->settings;
    int64_t limit = origin->max_body ?: settings->max_body;
    if (!http_request_limit_body(request,
                                 origin->structured ? MIN(limit, CALL_MAX_STRUCTURED_BODY) : limit))
        return false;

    struct call *call = call_new(router);
    call->state = CALL_GATHERING;
    call->arrived_us = clock_now_us();
    call->request = request;
    call->authenticated = origin->authenticated;
    call->has_cors = origin->has_cors;
    call->caller_deadline = origin->deadline;
    call->function = function;
    call->revision = revision;
    call->has_lag = origin->has_lag;
    call->lag = origin->lag;
    call->structured = origin->structured;
    call->streams_body =
        !origin->structured && !origin->body &&
        (request->body_length == HTTP_LENGTH_UNKNOWN || request->body_length > MAX_GATHERED_BODY);
    memcpy(call->id, request->id.data, sizeof call->id);
    list_append(&function->calls, &call->of_function);
    headers_for_instance(&call->head, request, origin);
    access_describe(call, origin);
    spans_begin(call, origin);
    http_request_listen(request, &events, call);

    if (origin->body)
        adopt_body(call, origin->body);
    else if (call->streams_body)
        queue_admit(call);
    else if (request->body_length != 0)
        gather_body(call);
    return true;
}
