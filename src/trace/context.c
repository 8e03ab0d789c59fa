#include "trace/context.h"

#include "base/random.h"

enum { FLAG_SAMPLED = 1, FLAG_RANDOM_ID = 2, INVALID_VERSION = 0xff };

#define TEXT_LENGTH (sizeof "vv---ff" - 1 + 2 * (size_t)(TRACE_ID_BYTES + SPAN_ID_BYTES))

/* One system call serves about a hundred calls. */
static void take_random(void *bytes, size_t count)
{
    static uint8_t pool[4 * KIB];
    static size_t left;
    if (left < count) {
        random_fill(pool, sizeof pool);
        left = sizeof pool;
    }
    left -= count;
    memcpy(bytes, pool + left, count);
}

bool trace_context_draw(int64_t times, int64_t whole)
{
    uint32_t number;
    take_random(&number, sizeof number);
    return (int64_t)(((uint64_t)number * (uint64_t)whole) >> 32) < times;
}

struct trace_context trace_context_root(bool is_sampled)
{
    struct trace_context context = {.is_sampled = is_sampled};
    take_random(context.trace_id, TRACE_ID_BYTES);
    take_random(context.span_id, SPAN_ID_BYTES);
    return context;
}

struct trace_context trace_context_child(const struct trace_context *parent)
{
    struct trace_context context = *parent;
    take_random(context.span_id, SPAN_ID_BYTES);
    return context;
}

/* Reading */

/* The standard allows no upper case. */
static int digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

static bool take_field(struct slice *rest, uint8_t *bytes, size_t count)
{
    struct slice digits = slice_split(rest, '-');
    if (digits.length != 2 * count)
        return false;
    for (size_t i = 0; i < count; i++) {
        int high = digit_value(digits.data[2 * i]), low = digit_value(digits.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

static bool take_id(struct slice *rest, uint8_t *bytes, size_t count)
{
    static const uint8_t zeros[TRACE_ID_BYTES];
    return take_field(rest, bytes, count) && memcmp(bytes, zeros, count) != 0;
}

bool trace_context_parse(struct slice text, struct trace_context *ret)
{
    struct trace_context context = {0};
    uint8_t version, flags;
    text = slice_trim(text);
    struct slice rest = text;
    if (!take_field(&rest, &version, 1) || !take_id(&rest, context.trace_id, TRACE_ID_BYTES) ||
        !take_id(&rest, context.span_id, SPAN_ID_BYTES) || !take_field(&rest, &flags, 1))
        return false;
    /* A later version may add fields. */
    if (version == INVALID_VERSION || (version == 0 && text.length != TEXT_LENGTH))
        return false;

    context.is_sampled = flags & FLAG_SAMPLED;
    context.has_random_id = flags & FLAG_RANDOM_ID;
    *ret = context;
    return true;
}

/* Writing */

/* Returns the end of what it wrote. */
static char *write_hex(char *out, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    return out;
}

struct trace_id_text trace_context_id(const struct trace_context *context)
{
    struct trace_id_text id;
    *write_hex(id.text, context->trace_id, TRACE_ID_BYTES) = '\0';
    return id;
}

void trace_context_append(struct buffer *lines, const struct trace_context *context)
{
    uint8_t flags =
        (context->is_sampled ? FLAG_SAMPLED : 0) | (context->has_random_id ? FLAG_RANDOM_ID : 0);
    char text[TEXT_LENGTH] = "00-";
    char *end = write_hex(text + strlen("00-"), context->trace_id, TRACE_ID_BYTES);
    *end++ = '-';
    end = write_hex(end, context->span_id, SPAN_ID_BYTES);
    *end++ = '-';
    write_hex(end, &flags, 1);

    buffer_append(lines, SLICE(TRACE_PARENT_HEADER ": "));
    buffer_append(lines, (struct slice){text, sizeof text});
    buffer_append(lines, SLICE("\r\n"));
}

static void remove_lines(struct buffer *lines, struct slice prefix)
{
    struct slice rest = buffer_slice(lines);
    lines->length = 0;
    while (rest.length) {
        struct slice line = slice_split(&rest, '\n');
        if (slice_starts_with(line, prefix))
            continue;
        memmove(lines->data + lines->length, line.data, line.length + 1);
        lines->length += line.length + 1;
    }
}

void trace_context_replace(struct buffer *lines, const struct trace_context *context)
{
    remove_lines(lines, SLICE(TRACE_PARENT_HEADER ":"));
    trace_context_append(lines, context);
}

void trace_context_strip(struct buffer *lines)
{
    remove_lines(lines, SLICE(TRACE_PARENT_HEADER ":"));
    remove_lines(lines, SLICE(TRACE_STATE_HEADER ":"));
}
