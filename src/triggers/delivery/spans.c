#include "triggers/delivery/spans.h"

#include "base/clock.h"
#include "base/text.h"
#include "trace/tracer.h"

enum { MOST_LINKS = 128 };

static const char *type_of(const struct binding *binding)
{
    return json_text_at(binding->trigger, "spec.type", TRIGGER_TYPE_QUEUE);
}

/* OpenTelemetry's name for it. All that is not at a broker waits in the built-in queue. */
static const char *messaging_system(const struct binding *binding)
{
    const char *type = type_of(binding);
    if (text_equal(type, "amqp"))
        return "rabbitmq";
    return binding->hub->driver ? type : "kaon";
}

static const char *faas_trigger(const struct binding *binding, const struct event *event)
{
    if (text_equal(type_of(binding), "cron"))
        return "timer";
    return event->topic ? "pubsub" : "other";
}

static void describe(struct span *span, const char *operation, const struct parcel *parcel)
{
    const struct binding *binding = parcel->lane->binding;
    const char *destination = parcel->message.event.topic ?: binding->name ?: binding->function;
    span_name(span, slice_of(operation), slice_of(destination));
    span_set_text(span, "messaging.system", messaging_system(binding));
    span_set_text(span, "messaging.operation.name", operation);
    span_set_text(span, "messaging.operation.type", operation);
    span_set_text(span, "messaging.destination.name", destination);
    span_set_text(span, "kaon.namespace", binding->namespace);
    span_set_text(span, "kaon.trigger", binding->name);
}

void spans_receive(struct parcel *parcel)
{
    struct event *event = &parcel->message.event;
    struct trace_context context;
    if (!tracer_is_on() || tracer_read_event(event, &context))
        return;

    context = trace_context_root(tracer_samples());
    trace_context_strip(&event->headers);
    trace_context_append(&event->headers, &context);
    struct span *span = span_start(&context, NULL, SPAN_CLIENT, parcel->arrived_at * 1000);
    if (!span)
        return;
    describe(span, "receive", parcel);
    span_set_text(span, "messaging.message.id", event->id);
    span_end(span, clock_now_us());
}

static struct span *begin_single(const struct parcel *parcel, struct trace_context *ret)
{
    struct trace_context parent;
    bool has_parent = tracer_read_event(&parcel->message.event, &parent);
    *ret = has_parent ? trace_context_child(&parent) : trace_context_root(tracer_samples());
    struct span *span = span_start(ret, has_parent ? &parent : NULL, SPAN_CONSUMER, clock_now_us());
    span_set_text(span, "messaging.message.id", parcel->message.event.id);
    return span;
}

/* It is sampled if any of its events is, or by chance if some have not been decided for. */
static struct span *begin_batch(const struct list *parcels, struct trace_context *ret)
{
    struct trace_context links[MOST_LINKS];
    size_t link_count = 0;
    bool has_undecided = false;
    FOR_EACH_PARCEL(parcel, parcels) {
        struct trace_context context;
        if (!tracer_read_event(&parcel->message.event, &context))
            has_undecided = true;
        else if (context.is_sampled && link_count < MOST_LINKS)
            links[link_count++] = context;
    }

    *ret = trace_context_root(link_count > 0 || (has_undecided && tracer_samples()));
    struct span *span = span_start(ret, NULL, SPAN_CONSUMER, clock_now_us());
    for (size_t i = 0; i < link_count; i++)
        span_link(span, &links[i]);
    span_set_number(span, "messaging.batch.message_count", (int64_t)parcels->length);
    return span;
}

struct span *spans_begin_attempt(const struct list *parcels, bool is_batch,
                                 const struct addressee *to, struct buffer *head)
{
    if (!tracer_is_on())
        return NULL;
    const struct parcel *first = FIRST_PARCEL(parcels);
    struct trace_context own;
    struct span *span = is_batch ? begin_batch(parcels, &own) : begin_single(first, &own);
    trace_context_replace(head, &own);
    if (!span)
        return NULL;

    struct slice target = slice_of(to->target);
    describe(span, "process", first);
    span_set_text(span, "faas.trigger", faas_trigger(first->lane->binding, &first->message.event));
    span_set_slice(span, "faas.name", slice_split(&target, '@'));
    span_set_number(span, "kaon.attempt", to->attempt);
    return span;
}

/* The message of a failure can quote a function's reply, which is not for a collector. */
void spans_end_attempt(struct span *span, const struct call_result *result, bool has_succeeded)
{
    if (!span)
        return;
    if (!has_succeeded) {
        struct slice named = event_header(&result->response, SLICE("kaon-error"));
        AUTO_FREE char *error = named.length ? xstrndup(named.data, named.length) : NULL;
        span_fail(span, result->status ? error : "unreachable", result->status, NULL);
    }
    span_end(span, clock_now_us());
}
