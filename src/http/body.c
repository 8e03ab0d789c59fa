#include "http/body.h"

enum {
    MAX_OVERHEAD = 16 * KIB,
    OVERHEAD_PER_BYTE = 16, /* enough for a body sent in chunks of one byte */
};

struct http_body_reader http_body_start(enum http_framing framing, int64_t length)
{
    struct http_body_reader reader = {.framing = framing, .state = HTTP_BODY_DATA};
    if (framing == HTTP_FRAMED_BY_CHUNKS)
        reader.state = HTTP_BODY_SIZE_START;
    else if (framing == HTTP_FRAMED_BY_CLOSE)
        reader.remaining = INT64_MAX;
    else if (length > 0)
        reader.remaining = length;
    else
        reader.state = HTTP_BODY_DONE;
    return reader;
}

static bool move_to(struct http_body_reader *reader, enum http_body_state state)
{
    reader->state = state;
    return true;
}

static bool read_after_size(struct http_body_reader *reader, char byte)
{
    reader->after_line = reader->remaining ? HTTP_BODY_DATA : HTTP_BODY_TRAILER_START;
    if (byte == ' ' || byte == '\t')
        return move_to(reader, HTTP_BODY_SIZE_SPACE);
    if (byte == ';')
        return move_to(reader, HTTP_BODY_SKIPPED);
    return byte == '\r' && reader->state == HTTP_BODY_SIZE && move_to(reader, HTTP_BODY_LF);
}

static bool read_size(struct http_body_reader *reader, char byte)
{
    int digit = http_hex_value(byte);
    if (digit < 0)
        return reader->state == HTTP_BODY_SIZE && read_after_size(reader, byte);
    if (reader->remaining > INT64_MAX / 16)
        return false;
    reader->remaining = reader->remaining * 16 + digit;
    return move_to(reader, HTTP_BODY_SIZE);
}

static bool read_trailer_name(struct http_body_reader *reader, char byte)
{
    if (byte == ':' && reader->state == HTTP_BODY_TRAILER_NAME)
        return move_to(reader, HTTP_BODY_SKIPPED);
    return http_is_token((struct slice){&byte, 1}) && move_to(reader, HTTP_BODY_TRAILER_NAME);
}

static bool read_trailer_start(struct http_body_reader *reader, char byte)
{
    if (byte != '\r')
        return read_trailer_name(reader, byte);
    reader->after_line = HTTP_BODY_DONE;
    return move_to(reader, HTTP_BODY_LF);
}

/* Whether the byte may stand where it does. */
static bool read_framing_byte(struct http_body_reader *reader, char byte)
{
    switch (reader->state) {
    case HTTP_BODY_SIZE_START:
    case HTTP_BODY_SIZE:
        return read_size(reader, byte);
    case HTTP_BODY_SIZE_SPACE:
        return read_after_size(reader, byte);
    case HTTP_BODY_SKIPPED:
        if (byte == '\r')
            return move_to(reader, HTTP_BODY_LF);
        return (unsigned char)byte >= ' ' || byte == '\t';
    case HTTP_BODY_DATA_CR:
        reader->after_line = HTTP_BODY_SIZE_START;
        return byte == '\r' && move_to(reader, HTTP_BODY_LF);
    case HTTP_BODY_LF:
        return byte == '\n' && move_to(reader, reader->after_line);
    case HTTP_BODY_TRAILER_START:
        return read_trailer_start(reader, byte);
    case HTTP_BODY_TRAILER_NAME:
        return read_trailer_name(reader, byte);
    default:
        return false;
    }
}

static int read_framing(struct http_body_reader *reader, struct slice *input, struct error *err)
{
    while (input->length && reader->state != HTTP_BODY_DATA && reader->state != HTTP_BODY_DONE) {
        if (!read_framing_byte(reader, input->data[0]))
            return error_say(err, -EINVAL, "the body's chunks are malformed");
        if (++reader->overhead > MAX_OVERHEAD)
            return error_say(err, -EINVAL, "the chunk extensions or trailers are too long");
        *input = slice_skip(*input, 1);
    }
    return 0;
}

static struct slice read_data(struct http_body_reader *reader, struct slice *input)
{
    int64_t count = MIN((int64_t)input->length, reader->remaining);
    struct slice data = {input->data, (size_t)count};
    *input = slice_skip(*input, data.length);
    reader->overhead = MAX(reader->overhead - count * OVERHEAD_PER_BYTE, 0);
    reader->remaining -= count;
    if (reader->remaining == 0)
        reader->state =
            reader->framing == HTTP_FRAMED_BY_CHUNKS ? HTTP_BODY_DATA_CR : HTTP_BODY_DONE;
    return data;
}

int http_body_read(struct http_body_reader *reader, struct slice *input, struct slice *ret,
                   struct error *err)
{
    int r = read_framing(reader, input, err);
    if (r < 0)
        return r;
    *ret = reader->state == HTTP_BODY_DATA ? read_data(reader, input) : (struct slice){0};
    return read_framing(reader, input, err);
}

int http_body_check(struct http_body_reader reader, struct slice input, struct error *err)
{
    struct slice data;
    int r = 0;
    while (r == 0 && input.length && !http_body_is_done(&reader))
        r = http_body_read(&reader, &input, &data, err);
    return r;
}

static void append_chunk_size(struct buffer *out, size_t size)
{
    char digits[2 * sizeof size];
    size_t start = sizeof digits;
    for (; size; size /= 16)
        digits[--start] = "0123456789abcdef"[size % 16];
    buffer_append(out, (struct slice){digits + start, sizeof digits - start});
    buffer_append(out, SLICE("\r\n"));
}

void http_body_write(struct stream *stream, enum http_framing framing, struct slice bytes)
{
    if (bytes.length == 0)
        return;
    if (framing == HTTP_FRAMED_BY_CHUNKS)
        append_chunk_size(stream_output(stream), bytes.length);
    stream_write(stream, bytes);
    if (framing == HTTP_FRAMED_BY_CHUNKS)
        stream_write(stream, SLICE("\r\n"));
}

void http_body_write_end(struct stream *stream, enum http_framing framing)
{
    if (framing == HTTP_FRAMED_BY_CHUNKS)
        stream_write(stream, SLICE("0\r\n\r\n"));
}
