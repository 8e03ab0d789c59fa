#include "router/spans.h"

#include "base/text.h"
#include "router/sender.h"
#include "trace/span.h"
#include "trace/tracer.h"

/* A shorter wait for a warm instance is not worth a span. */
enum { NOTABLE_WAIT_US = 1000 };

#define INVOKE_ROUTE "/v1/namespaces/{namespace}/functions/{name}/invoke"

/* Only a sampled call has these. */
struct call_spans {
    struct span *request;
    struct trace_context of_request, of_invocation;
    char *function; /* which may be deleted before the call ends */
};

/* The start */

/* False if there is none to go by; the standard says so of two as well. */
static bool read_parent(const struct http_request *request, struct trace_context *ret,
                        bool *ret_has_headers)
{
    size_t parents = 0;
    struct slice text = {0};
    *ret_has_headers = false;
    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_header *header = &request->headers[i];
        bool is_parent = slice_equal(header->name, SLICE(TRACE_PARENT_HEADER));
        if (is_parent) {
            parents++;
            text = header->value;
        }
        *ret_has_headers |= is_parent || slice_equal(header->name, SLICE(TRACE_STATE_HEADER));
    }
    return parents == 1 && trace_context_parse(text, ret);
}

static void describe_host(struct span *span, struct slice text)
{
    struct route_host host = route_host_split(text);
    span_set_slice(span, "server.address", host.name);
    int64_t port;
    if (text_parse_number(slice_skip(host.port, strlen(":")), &port) == 0)
        span_set_number(span, "server.port", port);
}

/* The query is left out, since it may hold a key. */
static void describe_request(struct span *span, const struct call *call,
                             const struct origin *origin)
{
    const struct http_request *request = call->request;
    struct sender sender = sender_of(origin->proxies, request);
    AUTO_FREE char *drawn = origin->route ? route_draw(origin->route) : NULL;
    const char *route = origin->authenticated ? INVOKE_ROUTE : drawn;
    span_name(span, request->method, slice_of(route ?: ""));
    span_set_text(span, "http.route", route);
    span_set_slice(span, "http.request.method", request->method);
    span_set_text(span, "url.scheme", sender.secure ? "https" : "http");
    span_set_slice(span, "url.path", request->path);
    describe_host(span, sender.host);
    span_set_slice(span, "client.address", sender.address);
    span_set_slice(span, "network.protocol.version",
                   slice_skip(request->protocol, strlen("HTTP/")));
    span_set_slice(span, "user_agent.original", http_request_header(request, SLICE("user-agent")));
}

static void describe_call(struct span *span, const struct call *call, const struct origin *origin)
{
    span_set_text(span, "faas.trigger", origin->authenticated ? "other" : "http");
    span_set_text(span, "faas.name", call->function->name);
    span_set_slice(span, "faas.invocation_id", call->request->id);
    span_set_text(span, "kaon.namespace", call->function->namespace);
    span_set_slice(span, "kaon.trigger", headers_trigger(call->request, origin));
    span_set_slice(span, "kaon.caller", origin->caller);
}

static struct call_spans *open_spans(const struct call *call, const struct origin *origin,
                                     const struct trace_context *own,
                                     const struct trace_context *parent)
{
    struct call_spans *spans = xmalloc(sizeof *spans);
    *spans = (struct call_spans){
        .request = span_start(own, parent, SPAN_SERVER, call->arrived_us),
        .of_request = *own,
        .of_invocation = trace_context_child(own),
        .function = xstrdup(call->function->name),
    };
    describe_request(spans->request, call, origin);
    describe_call(spans->request, call, origin);
    return spans;
}

void spans_begin(struct call *call, const struct origin *origin)
{
    if (!tracer_is_on())
        return;

    struct trace_context parent;
    bool has_headers, has_parent = read_parent(call->request, &parent, &has_headers);
    struct trace_context own =
        has_parent ? trace_context_child(&parent) : trace_context_root(false);
    /* By chance and not by the trace's id, which a caller could choose. */
    if (!has_parent || !(origin->authenticated || tracer_trusts_public_callers()))
        own.is_sampled = tracer_samples();
    if (own.is_sampled)
        call->spans = open_spans(call, origin, &own, has_parent ? &parent : NULL);

    /* The function is told of a call that is not sampled too, so that it decides alike. */
    const struct trace_context *passed = call->spans ? &call->spans->of_invocation : &own;
    if (has_parent) {
        trace_context_replace(&call->head, passed);
    } else {
        if (has_headers)
            trace_context_strip(&call->head);
        trace_context_append(&call->head, passed);
    }
    if (call->spans)
        http_request_remark(call->request, "traceId", slice_of(trace_context_id(&own).text));
}

/* The end */

static void note_failure(struct span *span, const struct call *call)
{
    if (call->error)
        span_fail(span, call->error, call->status, NULL);
    else if (call->status >= 500)
        span_fail(span, NULL, call->status, NULL);
}

static struct span *start_step(const struct call *call, const struct trace_context *own,
                               enum span_kind kind, int64_t start_us)
{
    return span_start(own, &call->spans->of_request, kind, start_us);
}

static void record_wait(const struct call *call, int64_t ended_us)
{
    const char *start = call_start_kind(call);
    int64_t until_us = call->slot ? call->dispatched_us : ended_us;
    if (!call->queued_us || (!start && until_us - call->queued_us < NOTABLE_WAIT_US))
        return;

    struct trace_context own = trace_context_child(&call->spans->of_request);
    struct span *span = start_step(call, &own, SPAN_INTERNAL, call->queued_us);
    span_name(span, start ? SLICE("cold start") : SLICE("wait"), SLICE(""));
    span_set_text(span, "kaon.start", start);
    if (!call->slot)
        note_failure(span, call);
    span_end(span, until_us);
}

static void record_invocation(const struct call *call, int64_t ended_us)
{
    const struct call_spans *spans = call->spans;
    struct slice revision = slice_of(call->target->name);
    slice_split(&revision, '@');

    struct span *span = start_step(call, &spans->of_invocation, SPAN_CLIENT, call->dispatched_us);
    span_name(span, SLICE("invoke"), slice_of(spans->function));
    span_set_text(span, "faas.invoked_name", spans->function);
    span_set_text(span, "faas.invoked_provider", "kaon");
    span_set_slice(span, "faas.version", revision);
    span_set_text(span, "faas.instance", call->slot->instance->id);
    note_failure(span, call);
    span_end(span, ended_us);
}

void spans_end(struct call *call, int64_t ended_us)
{
    struct span *request = call->spans->request;
    record_wait(call, ended_us);
    if (call->slot) {
        record_invocation(call, ended_us);
        span_set_flag(request, "faas.coldstart", call_start_kind(call) != NULL);
    }
    if (call->status)
        span_set_number(request, "http.response.status_code", call->status);
    note_failure(request, call);
    span_end(request, ended_us);

    free(call->spans->function);
    free(take_ptr(&call->spans));
}
