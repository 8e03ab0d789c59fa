#include "controller/spans.h"

#include "base/clock.h"
#include "trace/tracer.h"

struct span *spans_begin_sending(struct posting *posting, const char *destination)
{
    if (!tracer_is_on())
        return NULL;
    struct event *event = &posting->event;
    struct trace_context parent;
    bool has_parent = tracer_read_event(event, &parent);
    struct trace_context own =
        has_parent ? trace_context_child(&parent) : trace_context_root(tracer_samples());
    if (!has_parent)
        trace_context_strip(&event->headers);
    trace_context_replace(&event->headers, &own);

    struct span *span =
        span_start(&own, has_parent ? &parent : NULL, SPAN_PRODUCER, clock_now_us());
    struct slice revision = slice_of(destination), name = slice_split(&revision, '@');
    span_name(span, SLICE("send"), name);
    span_set_text(span, "messaging.system", "kaon");
    span_set_text(span, "messaging.operation.name", "send");
    span_set_text(span, "messaging.operation.type", "send");
    span_set_slice(span, "messaging.destination.name", name);
    span_set_text(span, "kaon.namespace", posting->namespace);
    return span;
}

void spans_note_refusal(const struct order *order, int status)
{
    span_fail(order->span, NULL, status, NULL);
}

void spans_note_commit(const struct order *order, int code)
{
    if (!order->span)
        return;
    struct error ignored;
    int status = code < 0 ? call_status_of(code) : order_explain(order, order->writes, &ignored);
    if (status != 200)
        spans_note_refusal(order, status);
    else if (order->writes->code)
        span_set_flag(order->span, "kaon.duplicate", true);
}
