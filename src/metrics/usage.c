#include "metrics/usage.h"

#include "base/text.h"

enum { LONGEST_NAME = 253 };

const char *const usage_start_kinds[USAGE_START_KINDS] = {"pool", "fresh", "fork", "thaw"};

void usage_add(struct usage *sum, const struct usage *more)
{
    int64_t instances = MAX(sum->counts[USAGE_INSTANCES], more->counts[USAGE_INSTANCES]);
    for (size_t i = 0; i < USAGE_FIELDS; i++)
        sum->counts[i] = MIN(sum->counts[i] + more->counts[i], USAGE_MOST);
    sum->counts[USAGE_INSTANCES] = instances;
}

int64_t usage_quantile_us(const struct usage *usage, double share)
{
    struct histogram histogram = {0};
    memcpy(histogram.buckets, &usage->counts[USAGE_DURATIONS], sizeof histogram.buckets);
    return histogram_quantile(&histogram, share);
}

static void append_field(struct buffer *out, int64_t number)
{
    buffer_append_byte(out, '\t');
    if (number >= 0)
        buffer_append_number(out, (uint64_t)number);
}

void usage_row_write(const struct usage_row *row, struct buffer *out)
{
    buffer_printf(out, "%.*s\t%.*s\t%.*s", SLICE_ARGS(row->uid), SLICE_ARGS(row->namespace),
                  SLICE_ARGS(row->name));
    append_field(out, row->time_ms);
    append_field(out, row->instances_now);
    for (size_t i = 0; i < USAGE_FIELDS; i++)
        append_field(out, row->usage.counts[i]);
    buffer_append_byte(out, '\n');
}

static bool is_of_name(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
           byte == '.';
}

bool usage_take_name(struct slice *fields, struct slice *ret)
{
    *ret = slice_split(fields, '\t');
    for (size_t i = 0; i < ret->length; i++)
        if (!is_of_name(ret->data[i]))
            return false;
    return ret->length > 0 && ret->length <= LONGEST_NAME;
}

static bool read_number(struct slice field, int64_t *ret)
{
    return text_parse_number(field, ret) == 0 && *ret <= USAGE_MOST;
}

bool usage_row_read(struct slice line, struct usage_row *ret)
{
    *ret = (struct usage_row){.instances_now = -1};
    if (!usage_take_name(&line, &ret->uid) || !usage_take_name(&line, &ret->namespace) ||
        !usage_take_name(&line, &ret->name) ||
        !read_number(slice_split(&line, '\t'), &ret->time_ms))
        return false;

    struct slice instances = slice_split(&line, '\t');
    if (instances.length && !read_number(instances, &ret->instances_now))
        return false;
    for (size_t i = 0; i < USAGE_FIELDS; i++)
        if (!read_number(slice_split(&line, '\t'), &ret->usage.counts[i]))
            return false;
    return true;
}
