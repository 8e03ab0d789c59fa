/* context.h: W3C trace context, which says what trace a request belongs to. Loop thread only. */
#pragma once

#include "base/buffer.h"

#define TRACE_PARENT_HEADER "traceparent"
#define TRACE_STATE_HEADER "tracestate"

enum { TRACE_ID_BYTES = 16, SPAN_ID_BYTES = 8 };

struct trace_context {
    uint8_t trace_id[TRACE_ID_BYTES];
    uint8_t span_id[SPAN_ID_BYTES];
    bool is_sampled;
    bool has_random_id; /* a flag of the trace's maker, which is only passed on */
};

/* Reads the value of a traceparent header. False, with *ret untouched, if it is not valid. */
bool trace_context_parse(struct slice text, struct trace_context *ret);

/* The first span of a new trace, and another span of a known one. */
struct trace_context trace_context_root(bool is_sampled);
struct trace_context trace_context_child(const struct trace_context *parent);

/* True so many times out of a hundred, a million or whatever whole is, unpredictably. */
bool trace_context_draw(int64_t times, int64_t whole);

struct trace_id_text {
    char text[2 * TRACE_ID_BYTES + 1];
};

struct trace_id_text trace_context_id(const struct trace_context *context);

/* These work on lines of "name: value\r\n" with lower-case names, as in an event or a call's head.
 */
void trace_context_append(struct buffer *lines, const struct trace_context *context);
void trace_context_replace(struct buffer *lines, const struct trace_context *context);

/* Removes the traceparent, and the tracestate that means nothing without it. */
void trace_context_strip(struct buffer *lines);
