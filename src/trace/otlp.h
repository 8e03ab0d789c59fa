/* otlp.h: the few messages of OpenTelemetry's protocol that we send, in protobuf's wire format.
 *
 * A message is its fields one after another, in any order, so each function here appends some. */
#pragma once

#include "base/json.h"
#include "trace/context.h"

enum span_kind { SPAN_INTERNAL = 1, SPAN_SERVER, SPAN_CLIENT, SPAN_PRODUCER, SPAN_CONSUMER };

/* Fields of a Span. Text may be any bytes: it is cut to a length, and made valid UTF-8. */
void otlp_span_identity(struct buffer *span, const struct trace_context *own,
                        const struct trace_context *parent /* or NULL */, enum span_kind kind);
void otlp_span_name(struct buffer *span, struct slice name);
void otlp_span_times(struct buffer *span, int64_t start_wall_ns, int64_t end_wall_ns);
void otlp_span_text(struct buffer *span, const char *key, struct slice value);
void otlp_span_number(struct buffer *span, const char *key, int64_t value);
void otlp_span_flag(struct buffer *span, const char *key, bool value);
void otlp_span_link(struct buffer *span, const struct trace_context *other);
void otlp_span_error(struct buffer *span, struct slice message);

/* Adds a finished Span to a batch. */
void otlp_batch_add(struct buffer *batch, struct slice span);

/* Appends an ExportTraceServiceRequest. resource is an object of texts. */
void otlp_request(struct buffer *out, const json_t *resource, struct slice batch);
