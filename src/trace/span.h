/* span.h: one timed step of a sampled trace. Loop thread only.
 *
 * A step that is not sampled has NULL for its span, which every function here accepts. */
#pragma once

#include "trace/otlp.h"

struct span;

/* parent is NULL for the first span of a trace. Times are clock_now_us's. NULL unless own is
 * sampled; else the caller must end it. */
struct span *span_start(const struct trace_context *own, const struct trace_context *parent,
                        enum span_kind kind, int64_t start_us);

/* The name is "VERB OBJECT", or the verb alone if the object is empty. */
void span_name(struct span *span, struct slice verb, struct slice object);

/* Attributes. Text that is empty or NULL sets none. */
void span_set_slice(struct span *span, const char *key, struct slice value);
void span_set_text(struct span *span, const char *key, const char *value);
void span_set_number(struct span *span, const char *key, int64_t value);
void span_set_flag(struct span *span, const char *key, bool value);

/* Names a span of another trace that led to this one. */
void span_link(struct span *span, const struct trace_context *other);

/* Marks it as failed, unless it is already. Its error.type is error, such as a Kaon-Error, or else
 * the HTTP status. error and message may be NULL. */
void span_fail(struct span *span, const char *error, int status, const char *message);

/* Queues it for the collector, and frees it. */
void span_end(struct span *span, int64_t end_us);
