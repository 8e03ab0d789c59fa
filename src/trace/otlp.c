#include "trace/otlp.h"

#include <endian.h>

#include "base/text.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2 };

/* The numbers of fields, from opentelemetry-proto. */
enum { REQUEST_RESOURCE_SPANS = 1 };
enum { RESOURCE_SPANS_RESOURCE = 1, RESOURCE_SPANS_SCOPE_SPANS = 2 };
enum { RESOURCE_ATTRIBUTES = 1 };
enum { SCOPE_SPANS_SCOPE = 1, SCOPE_SPANS_SPANS = 2 };
enum { SCOPE_NAME = 1, SCOPE_VERSION = 2 };
enum {
    SPAN_TRACE_ID = 1,
    SPAN_SPAN_ID = 2,
    SPAN_PARENT_SPAN_ID = 4,
    SPAN_NAME = 5,
    SPAN_KIND = 6,
    SPAN_START_TIME = 7,
    SPAN_END_TIME = 8,
    SPAN_ATTRIBUTES = 9,
    SPAN_LINKS = 13,
    SPAN_STATUS = 15,
};
enum { LINK_TRACE_ID = 1, LINK_SPAN_ID = 2 };
enum { STATUS_MESSAGE = 2, STATUS_CODE = 3 };
enum { PAIR_KEY = 1, PAIR_VALUE = 2 };
enum { VALUE_STRING = 1, VALUE_BOOL = 2, VALUE_INT = 3 };

enum { STATUS_CODE_ERROR = 2, LONGEST_TEXT = KIB, LONGEST_VARINT = 10 };

/* The wire format */

static size_t write_varint(char *out, uint64_t number)
{
    size_t length = 0;
    for (; number >= 0x80; number >>= 7)
        out[length++] = (char)(number | 0x80);
    out[length++] = (char)number;
    return length;
}

static void put_varint(struct buffer *out, uint64_t number)
{
    char *end = buffer_reserve(out, LONGEST_VARINT);
    out->length += write_varint(end, number);
}

static void put_tag(struct buffer *out, unsigned field, enum wire_type type)
{
    put_varint(out, field << 3 | type);
}

static void put_number(struct buffer *out, unsigned field, int64_t number)
{
    put_tag(out, field, WIRE_VARINT);
    put_varint(out, (uint64_t)number);
}

static void put_fixed(struct buffer *out, unsigned field, int64_t number)
{
    uint64_t bytes = htole64((uint64_t)number);
    put_tag(out, field, WIRE_FIXED64);
    buffer_append(out, SLICE_BYTES(bytes));
}

static void put_bytes(struct buffer *out, unsigned field, struct slice bytes)
{
    put_tag(out, field, WIRE_BYTES);
    put_varint(out, bytes.length);
    buffer_append(out, bytes);
}

/* For a field whose length is not known yet. Returns what close_field needs. */
static size_t open_field(struct buffer *out, unsigned field)
{
    put_tag(out, field, WIRE_BYTES);
    return out->length;
}

static void close_field(struct buffer *out, size_t start)
{
    char prefix[LONGEST_VARINT];
    size_t length = out->length - start, prefix_length = write_varint(prefix, length);
    buffer_reserve(out, prefix_length);
    memmove(out->data + start + prefix_length, out->data + start, length);
    memcpy(out->data + start, prefix, prefix_length);
    out->length += prefix_length;
}

/* One string that is not UTF-8 would make a collector refuse the whole batch. */
static void put_text(struct buffer *out, unsigned field, struct slice text)
{
    size_t start = open_field(out, field);
    text_append_utf8(out, (struct slice){text.data, MIN(text.length, (size_t)LONGEST_TEXT)});
    close_field(out, start);
}

/* Attributes */

struct open_pair {
    size_t pair, value;
};

static struct open_pair open_pair(struct buffer *out, unsigned field, const char *key)
{
    size_t pair = open_field(out, field);
    put_bytes(out, PAIR_KEY, slice_of(key));
    return (struct open_pair){pair, open_field(out, PAIR_VALUE)};
}

static void close_pair(struct buffer *out, struct open_pair open)
{
    close_field(out, open.value);
    close_field(out, open.pair);
}

static void put_text_pair(struct buffer *out, unsigned field, const char *key, struct slice value)
{
    struct open_pair pair = open_pair(out, field, key);
    put_text(out, VALUE_STRING, value);
    close_pair(out, pair);
}

void otlp_span_text(struct buffer *span, const char *key, struct slice value)
{
    put_text_pair(span, SPAN_ATTRIBUTES, key, value);
}

void otlp_span_number(struct buffer *span, const char *key, int64_t value)
{
    struct open_pair pair = open_pair(span, SPAN_ATTRIBUTES, key);
    put_number(span, VALUE_INT, value);
    close_pair(span, pair);
}

void otlp_span_flag(struct buffer *span, const char *key, bool value)
{
    struct open_pair pair = open_pair(span, SPAN_ATTRIBUTES, key);
    put_number(span, VALUE_BOOL, value);
    close_pair(span, pair);
}

/* The rest of a span */

void otlp_span_identity(struct buffer *span, const struct trace_context *own,
                        const struct trace_context *parent, enum span_kind kind)
{
    put_bytes(span, SPAN_TRACE_ID, SLICE_BYTES(own->trace_id));
    put_bytes(span, SPAN_SPAN_ID, SLICE_BYTES(own->span_id));
    if (parent)
        put_bytes(span, SPAN_PARENT_SPAN_ID, SLICE_BYTES(parent->span_id));
    put_number(span, SPAN_KIND, kind);
}

void otlp_span_name(struct buffer *span, struct slice name)
{
    put_text(span, SPAN_NAME, name);
}

void otlp_span_times(struct buffer *span, int64_t start_wall_ns, int64_t end_wall_ns)
{
    put_fixed(span, SPAN_START_TIME, start_wall_ns);
    put_fixed(span, SPAN_END_TIME, end_wall_ns);
}

void otlp_span_link(struct buffer *span, const struct trace_context *other)
{
    size_t link = open_field(span, SPAN_LINKS);
    put_bytes(span, LINK_TRACE_ID, SLICE_BYTES(other->trace_id));
    put_bytes(span, LINK_SPAN_ID, SLICE_BYTES(other->span_id));
    close_field(span, link);
}

void otlp_span_error(struct buffer *span, struct slice message)
{
    size_t status = open_field(span, SPAN_STATUS);
    put_text(span, STATUS_MESSAGE, message);
    put_number(span, STATUS_CODE, STATUS_CODE_ERROR);
    close_field(span, status);
}

/* Requests */

void otlp_batch_add(struct buffer *batch, struct slice span)
{
    put_bytes(batch, SCOPE_SPANS_SPANS, span);
}

static void put_resource(struct buffer *out, const json_t *attributes)
{
    size_t resource = open_field(out, RESOURCE_SPANS_RESOURCE);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)attributes, key, value)
        put_text_pair(out, RESOURCE_ATTRIBUTES, key, slice_of(json_string_value(value)));
    close_field(out, resource);
}

static void put_scope(struct buffer *out)
{
    size_t scope = open_field(out, SCOPE_SPANS_SCOPE);
    put_bytes(out, SCOPE_NAME, SLICE("kaon"));
    put_bytes(out, SCOPE_VERSION, SLICE(KAON_VERSION));
    close_field(out, scope);
}

void otlp_request(struct buffer *out, const json_t *resource, struct slice batch)
{
    size_t resource_spans = open_field(out, REQUEST_RESOURCE_SPANS);
    put_resource(out, resource);
    size_t scope_spans = open_field(out, RESOURCE_SPANS_SCOPE_SPANS);
    put_scope(out);
    buffer_append(out, batch);
    close_field(out, scope_spans);
    close_field(out, resource_spans);
}
