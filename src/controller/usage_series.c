#include "controller/usage_series.h"

/* Seven bits to a byte, lowest first. Eight bytes hold USAGE_MOST. */
enum { VARINT_MORE = 0x80, VARINT_BITS = 7, LONGEST_VARINT = 8 };

struct packed_step {
    char bytes[1 + (2 + USAGE_FIELDS) * LONGEST_VARINT];
    size_t length;
};
_Static_assert((2 + USAGE_FIELDS) * LONGEST_VARINT <= UINT8_MAX, "a step's length is one byte");

static void put_varint(struct packed_step *out, int64_t number)
{
    for (; number >= VARINT_MORE; number >>= VARINT_BITS)
        out->bytes[out->length++] = (char)(number | VARINT_MORE);
    out->bytes[out->length++] = (char)number;
}

static bool take_varint(struct slice *rest, int64_t *ret)
{
    int64_t number = 0;
    for (size_t i = 0; i < rest->length && i < LONGEST_VARINT; i++) {
        uint8_t byte = (uint8_t)rest->data[i];
        number |= (int64_t)(byte & ~VARINT_MORE) << (i * VARINT_BITS);
        if (byte & VARINT_MORE)
            continue;
        *rest = slice_skip(*rest, i + 1);
        *ret = number;
        return number <= USAGE_MOST;
    }
    return false;
}

static struct packed_step pack(int64_t step, const struct usage *usage)
{
    int64_t mask = 0;
    for (size_t i = 0; i < USAGE_FIELDS; i++)
        mask |= (int64_t)(usage->counts[i] != 0) << i;

    struct packed_step packed = {.length = 1};
    put_varint(&packed, step);
    put_varint(&packed, mask);
    for (size_t i = 0; i < USAGE_FIELDS; i++)
        if (usage->counts[i])
            put_varint(&packed, usage->counts[i]);
    packed.bytes[0] = (char)(packed.length - 1);
    return packed;
}

/* Leaves the mask and the counts in *ret_counts. */
static bool take_step(struct slice *rest, int64_t *ret_step, struct slice *ret_counts)
{
    size_t length = rest->length ? (uint8_t)rest->data[0] : 0;
    if (length >= rest->length)
        return false;
    *ret_counts = (struct slice){rest->data + 1, length};
    *rest = slice_skip(*rest, 1 + length);
    return take_varint(ret_counts, ret_step);
}

bool usage_series_next(struct slice *rest, int64_t *ret_step, struct usage *ret_usage)
{
    struct slice counts;
    int64_t mask;
    if (!take_step(rest, ret_step, &counts) || !take_varint(&counts, &mask))
        return false;
    *ret_usage = (struct usage){0};
    for (; mask; mask &= mask - 1) {
        int field = __builtin_ctzll((uint64_t)mask);
        if (field >= USAGE_FIELDS || !take_varint(&counts, &ret_usage->counts[field]))
            return false;
    }
    return counts.length == 0;
}

/* Where that step is, or would be. */
static size_t find(const struct usage_series *series, int64_t wanted)
{
    struct slice rest = usage_series_bytes(series), counts;
    size_t offset = 0;
    for (int64_t step; take_step(&rest, &step, &counts) && step < wanted;)
        offset = series->length - rest.length;
    return offset;
}

/* Puts bytes in the place of those from start to end. It holds no room to spare. */
static void replace(struct usage_series *series, size_t start, size_t end, struct slice bytes)
{
    size_t tail = series->length - end, length = start + bytes.length + tail;
    if (length == 0) {
        usage_series_release(series);
        return;
    }
    if (length > series->length)
        series->bytes = xrealloc(series->bytes, length, 1);
    memmove(series->bytes + start + bytes.length, series->bytes + end, tail);
    memcpy(series->bytes + start, bytes.data, bytes.length);
    if (length < series->length)
        series->bytes = xrealloc(series->bytes, length, 1);
    series->length = length;
}

void usage_series_add(struct usage_series *series, int64_t step, const struct usage *usage)
{
    size_t start = find(series, step), end = start;
    struct slice rest = slice_skip(usage_series_bytes(series), start);
    struct usage sum = *usage, before;
    int64_t found;
    if (usage_series_next(&rest, &found, &before) && found == step) {
        usage_add(&sum, &before);
        end = series->length - rest.length;
    }
    struct packed_step packed = pack(step, &sum);
    replace(series, start, end, (struct slice){packed.bytes, packed.length});
}

void usage_series_keep(struct usage_series *series, int64_t first, int64_t last)
{
    size_t end = find(series, last + 1);
    if (end < series->length)
        replace(series, end, series->length, SLICE(""));
    size_t start = find(series, first);
    if (start > 0)
        replace(series, 0, start, SLICE(""));
}

bool usage_series_unpack(struct usage_series *series, struct slice bytes)
{
    int64_t previous = -1, step;
    struct usage usage;
    for (struct slice rest = bytes; rest.length; previous = step)
        if (!usage_series_next(&rest, &step, &usage) || step <= previous)
            return false;
    replace(series, 0, series->length, bytes);
    return true;
}

void usage_series_release(struct usage_series *series)
{
    free(series->bytes);
    *series = (struct usage_series){0};
}
