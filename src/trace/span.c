#include "trace/span.h"

#include <time.h>

#include "base/clock.h"
#include "trace/tracer.h"

struct span {
    struct buffer fields;
    int64_t start_us;
    bool has_failed;
};

struct span *span_start(const struct trace_context *own, const struct trace_context *parent,
                        enum span_kind kind, int64_t start_us)
{
    if (!own->is_sampled)
        return NULL;
    struct span *span = xmalloc(sizeof *span);
    *span = (struct span){.start_us = start_us};
    otlp_span_identity(&span->fields, own, parent, kind);
    return span;
}

void span_name(struct span *span, struct slice verb, struct slice object)
{
    if (!span)
        return;
    AUTO_BUFFER struct buffer name = {0};
    buffer_append(&name, verb);
    if (object.length)
        buffer_append_byte(&name, ' ');
    buffer_append(&name, object);
    otlp_span_name(&span->fields, buffer_slice(&name));
}

void span_set_slice(struct span *span, const char *key, struct slice value)
{
    if (span && value.length)
        otlp_span_text(&span->fields, key, value);
}

void span_set_text(struct span *span, const char *key, const char *value)
{
    if (value)
        span_set_slice(span, key, slice_of(value));
}

void span_set_number(struct span *span, const char *key, int64_t value)
{
    if (span)
        otlp_span_number(&span->fields, key, value);
}

void span_set_flag(struct span *span, const char *key, bool value)
{
    if (span)
        otlp_span_flag(&span->fields, key, value);
}

void span_link(struct span *span, const struct trace_context *other)
{
    if (span)
        otlp_span_link(&span->fields, other);
}

void span_fail(struct span *span, const char *error, int status, const char *message)
{
    if (!span || span->has_failed)
        return;
    span->has_failed = true;
    AUTO_FREE char *type = error ? xstrdup(error) : xasprintf("%d", status);
    span_set_text(span, "error.type", type);
    otlp_span_error(&span->fields, slice_of(message ?: ""));
}

static int64_t wall_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* What turns a monotonic time into one since 1970. Two clocks cannot be read at once, so the
 * reading is kept until they have clearly moved apart: spans that meet then meet exactly. */
static int64_t wall_offset_us(void)
{
    enum { TOLERANCE_US = 1000 };
    static int64_t kept_us;

    int64_t before_us, offset_us;
    do {
        before_us = clock_now_us();
        offset_us = wall_us() - before_us;
    } while (clock_now_us() - before_us > TOLERANCE_US / 2); /* It was interrupted. */

    if (llabs(offset_us - kept_us) > TOLERANCE_US)
        kept_us = offset_us;
    return kept_us;
}

void span_end(struct span *span, int64_t end_us)
{
    if (!span)
        return;
    int64_t offset_us = wall_offset_us();
    otlp_span_times(&span->fields, (span->start_us + offset_us) * 1000,
                    (end_us + offset_us) * 1000);
    tracer_submit(buffer_slice(&span->fields));
    buffer_release(&span->fields);
    free(span);
}
