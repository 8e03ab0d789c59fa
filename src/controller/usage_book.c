#include "controller/usage_book.h"

#include "base/clock.h"
#include "base/text.h"

#define HEADING "kaon-usage 1"

const struct usage_range usage_ranges[USAGE_RANGES] = {
    [USAGE_HOUR] = {"1h", 30 * SECOND_MS, 120},
    [USAGE_DAY] = {"24h", 10 * MINUTE_MS, 144},
};

int64_t usage_range_first_step(const struct usage_range *range, int64_t now_ms)
{
    return now_ms / range->step_ms - range->steps + 1;
}

int64_t usage_record_instances(const struct usage_record *record, int64_t now_ms)
{
    bool is_fresh = now_ms - record->instances_told_ms < 3 * (int64_t)USAGE_REPEAT_MS;
    return is_fresh ? record->instances : 0;
}

static struct usage_record *add_record(struct usage_book *book, const struct usage_row *names)
{
    struct usage_record *record = xcalloc(1, sizeof *record);
    record->namespace = xstrndup(names->namespace.data, names->namespace.length);
    record->name = xstrndup(names->name.data, names->name.length);
    map_put(&book->records, names->uid, record);
    return record;
}

static void record_free(struct usage_record *record)
{
    for (size_t i = 0; i < USAGE_RANGES; i++)
        usage_series_release(&record->series[i]);
    free(record->namespace);
    free(record->name);
    free(record);
}

bool usage_book_add(struct usage_book *book, const struct usage_row *row, int64_t now_ms)
{
    struct usage_record *record = map_get(&book->records, row->uid);
    bool is_new = !record;
    if (is_new)
        record = add_record(book, row);

    /* The sender's clock may be ahead of ours. */
    int64_t time_ms = MIN(row->time_ms, now_ms);
    for (size_t i = 0; i < USAGE_RANGES; i++) {
        int64_t step = time_ms / usage_ranges[i].step_ms;
        if (step >= usage_range_first_step(&usage_ranges[i], now_ms))
            usage_series_add(&record->series[i], step, &row->usage);
    }
    if (row->instances_now >= 0) {
        record->instances = row->instances_now;
        record->instances_told_ms = now_ms;
    }
    return is_new;
}

bool usage_book_remove(struct usage_book *book, struct slice uid)
{
    struct usage_record *record = map_remove(&book->records, uid);
    if (!record)
        return false;
    record_free(record);
    return true;
}

void usage_book_age(struct usage_book *book, int64_t now_ms)
{
    MAP_FOR_EACH(entry, &book->records) {
        struct usage_record *record = entry->value;
        size_t length = 0;
        for (size_t i = 0; i < USAGE_RANGES; i++) {
            /* A clock that is set back a little loses nothing. */
            int64_t first = usage_range_first_step(&usage_ranges[i], now_ms);
            usage_series_keep(&record->series[i], first, first + 2 * usage_ranges[i].steps);
            length += record->series[i].length;
        }
        if (length == 0)
            usage_book_remove(book, slice_of(entry->key));
    }
}

void usage_book_pack(const struct usage_book *book, struct buffer *out)
{
    buffer_append(out, SLICE(HEADING "\n"));
    MAP_FOR_EACH(entry, &book->records) {
        const struct usage_record *record = entry->value;
        buffer_printf(out, "%s\t%s\t%s\t%zu\t%zu\n", entry->key, record->namespace, record->name,
                      record->series[USAGE_HOUR].length, record->series[USAGE_DAY].length);
        for (size_t i = 0; i < USAGE_RANGES; i++)
            buffer_append(out, usage_series_bytes(&record->series[i]));
    }
}

static bool take_series(struct slice *line, struct slice *rest, struct usage_series *series)
{
    int64_t length;
    if (text_parse_number(slice_split(line, '\t'), &length) < 0 || (size_t)length > rest->length)
        return false;
    struct slice bytes = {rest->data, (size_t)length};
    *rest = slice_skip(*rest, bytes.length);
    return usage_series_unpack(series, bytes);
}

static bool take_record(struct usage_book *book, struct slice *rest)
{
    struct slice line = slice_split(rest, '\n');
    struct usage_row names;
    if (!usage_take_name(&line, &names.uid) || !usage_take_name(&line, &names.namespace) ||
        !usage_take_name(&line, &names.name) || map_get(&book->records, names.uid))
        return false;

    struct usage_record *record = add_record(book, &names);
    for (size_t i = 0; i < USAGE_RANGES; i++) {
        if (!take_series(&line, rest, &record->series[i])) {
            usage_book_remove(book, names.uid);
            return false;
        }
    }
    return true;
}

int usage_book_unpack(struct usage_book *book, struct slice bytes, struct error *err)
{
    if (!slice_equal(slice_split(&bytes, '\n'), SLICE(HEADING)))
        return error_say(err, -EINVAL, "it is not in a format that this release reads");
    while (bytes.length)
        if (!take_record(book, &bytes))
            return error_say(err, -EINVAL, "it is damaged after %zu functions",
                             map_size(&book->records));
    return 0;
}

void usage_book_release(struct usage_book *book)
{
    MAP_FOR_EACH(entry, &book->records)
        record_free(entry->value);
    map_release(&book->records);
}
