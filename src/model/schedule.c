#include "model/schedule.h"

#include <time.h>

#include "base/text.h"
#include "base/units.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
enum { SUNDAY = 0, SUNDAY_AGAIN = 7, EVERY_HOUR = (1 << 24) - 1 };

/* No date is rarer than 29 February, which can take eight years. */
#define LONGEST_WAIT ((int64_t)9 * 366 * DAY)
#define LONGEST_PERIOD_MS (LONGEST_WAIT * SECOND_MS)

static const char *const month_names[] = {
    "january", "february",  "march",   "april",    "may",      "june", "july",
    "august",  "september", "october", "november", "december", NULL,
};
static const char *const weekday_names[] = {
    "sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", NULL,
};

static const struct field {
    const char *title;
    int low, high;
    const char *const *names; /* from low upwards */
    const char *example;
} fields[SCHEDULE_FIELDS] = {
    [SCHEDULE_SECOND] = {"second", 0, 59},
    [SCHEDULE_MINUTE] = {"minute", 0, 59},
    [SCHEDULE_HOUR] = {"hour", 0, 23},
    [SCHEDULE_DAY] = {"day of the month", 1, 31},
    [SCHEDULE_MONTH] = {"month", 1, 12, month_names, " or a name such as jan"},
    [SCHEDULE_WEEKDAY] = {"weekday", SUNDAY, SUNDAY_AGAIN, weekday_names, " or a name such as mon"},
};

static const struct {
    const char *name, *meaning;
} descriptors[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

static uint64_t bit(int64_t value)
{
    return (uint64_t)1 << value;
}

/* Empty when none is left. */
static struct slice take_word(const char **text)
{
    static const char spaces[] = " \t\r\n";
    *text += strspn(*text, spaces);
    struct slice word = {*text, strcspn(*text, spaces)};
    *text += word.length;
    return word;
}

static int parse_value(const struct field *field, struct slice text, int64_t *ret,
                       struct error *err)
{
    for (int i = 0; field->names && field->names[i]; i++) {
        struct slice name = slice_of(field->names[i]), short_name = {name.data, strlen("jan")};
        if (slice_equal_nocase(text, name) || slice_equal_nocase(text, short_name)) {
            *ret = field->low + i;
            return 0;
        }
    }
    if (text_parse_number(text, ret) < 0 || *ret < field->low || *ret > field->high)
        return error_say(err, -EINVAL, "\"%.*s\" is not a number from %d to %d%s", SLICE_ARGS(text),
                         field->low, field->high, field->example ?: "");
    return 0;
}

static bool is_wildcard(struct slice text)
{
    return slice_equal(text, SLICE("*")) || slice_equal(text, SLICE("?"));
}

struct range {
    int64_t first, last, step;
};

/* "*", "5" or "1-5". With a step to follow, "5" runs on to the field's end. */
static int parse_bounds(const struct field *field, struct slice text, bool has_step,
                        struct range *range, struct error *err)
{
    bool is_weekday = field == &fields[SCHEDULE_WEEKDAY];
    range->first = field->low;
    range->last = is_weekday ? SUNDAY_AGAIN - 1 : field->high;
    if (is_wildcard(text))
        return 0;

    struct slice rest = text, first = slice_split(&rest, '-');
    int r = parse_value(field, first, &range->first, err);
    if (r < 0)
        return r;
    if (first.length == text.length) {
        range->last = has_step ? MAX(range->first, range->last) : range->first;
        return 0;
    }

    r = parse_value(field, rest, &range->last, err);
    if (r < 0)
        return r;
    if (is_weekday && range->last == SUNDAY && range->first != SUNDAY)
        range->last = SUNDAY_AGAIN;
    if (range->first > range->last)
        return error_say(err, -EINVAL, "the range %.*s runs backwards", SLICE_ARGS(text));
    return 0;
}

static int add_term(const struct field *field, struct slice term, uint64_t *values,
                    struct error *err)
{
    struct slice step = term, bounds = slice_split(&step, '/');
    bool has_step = bounds.length < term.length;
    struct range range = {.step = 1};
    int r = parse_bounds(field, bounds, has_step, &range, err);
    if (r < 0)
        return r;

    /* A longer step would not do what it seems to: it starts afresh in each hour, day or year. */
    int longest = field->high - field->low + 1;
    if (has_step &&
        (text_parse_number(step, &range.step) < 0 || range.step < 1 || range.step > longest))
        return error_say(err, -EINVAL,
                         "the step \"%.*s\" is not a number from 1 to %d; "
                         "for other periods there is @every",
                         SLICE_ARGS(step), longest);

    for (int64_t value = range.first; value <= range.last; value += range.step)
        *values |= bit(value);
    return 0;
}

static int parse_field(const struct field *field, struct slice text, uint64_t *values,
                       struct error *err)
{
    for (bool more = true; more;) {
        size_t left = text.length;
        struct slice term = slice_split(&text, ',');
        more = term.length < left;
        int r = add_term(field, term, values, err);
        if (r < 0)
            return error_wrap(err, r, "%s", field->title);
    }
    return 0;
}

static bool is_restricted(struct slice text)
{
    struct slice bounds = slice_split(&text, '/');
    return !is_wildcard(bounds) || (text.length && !slice_equal(text, SLICE("1")));
}

/* The least of the values that is not below from, or -1. */
static int64_t first_value(uint64_t values, int64_t from)
{
    values >>= from;
    return values ? from + __builtin_ctzll(values) : -1;
}

/* The first second of a day that matches and is not before from, or -1. */
static int64_t first_in_day(const struct schedule *schedule, int64_t from)
{
    while (from < DAY) {
        int64_t hour = from / HOUR, minute = from % HOUR / MINUTE;
        int64_t second = first_value(schedule->values[SCHEDULE_SECOND], from % MINUTE);
        if (!(schedule->values[SCHEDULE_HOUR] & bit(hour)))
            from += HOUR - from % HOUR;
        else if (!(schedule->values[SCHEDULE_MINUTE] & bit(minute)) || second < 0)
            from += MINUTE - from % MINUTE;
        else
            return from - from % MINUTE + second;
    }
    return -1;
}

static bool matches_day(const struct schedule *schedule, int64_t midnight)
{
    struct tm date = {0};
    gmtime_r(&(time_t){midnight}, &date);
    bool day = schedule->values[SCHEDULE_DAY] & bit(date.tm_mday);
    bool weekday = schedule->values[SCHEDULE_WEEKDAY] & bit(date.tm_wday);
    return (schedule->values[SCHEDULE_MONTH] & bit(date.tm_mon + 1)) &&
           (schedule->either_day ? day || weekday : day && weekday);
}

/* The first local time that matches and is not before from; limit or later if none is before it. */
static int64_t first_match(const struct schedule *schedule, int64_t from, int64_t limit)
{
    for (int64_t midnight = from - from % DAY; midnight < limit; midnight += DAY) {
        if (!matches_day(schedule, midnight))
            continue;
        int64_t second = first_in_day(schedule, MAX(from - midnight, 0));
        if (second >= 0)
            return midnight + second;
    }
    return limit;
}

static int parse_fields(const char *text, struct schedule *schedule, struct error *err)
{
    size_t count = 0;
    for (const char *rest = text; take_word(&rest).length;)
        count++;
    if (count != SCHEDULE_FIELDS && count != SCHEDULE_FIELDS - 1)
        return error_say(err, -EINVAL,
                         "a schedule has 5 fields (minute hour day month weekday), or 6 with "
                         "seconds first, but this has %zu",
                         count);

    struct slice words[SCHEDULE_FIELDS];
    for (size_t i = 0; i < SCHEDULE_FIELDS; i++) {
        words[i] = i + count < SCHEDULE_FIELDS ? SLICE("0") : take_word(&text);
        int r = parse_field(&fields[i], words[i], &schedule->values[i], err);
        if (r < 0)
            return r;
    }
    if (schedule->values[SCHEDULE_WEEKDAY] & bit(SUNDAY_AGAIN))
        schedule->values[SCHEDULE_WEEKDAY] |= bit(SUNDAY);
    schedule->either_day =
        is_restricted(words[SCHEDULE_DAY]) && is_restricted(words[SCHEDULE_WEEKDAY]);
    schedule->fixed_times = schedule->values[SCHEDULE_HOUR] != EVERY_HOUR &&
                            !slice_starts_with(words[SCHEDULE_MINUTE], SLICE("*"));

    if (first_match(schedule, 0, LONGEST_WAIT) >= LONGEST_WAIT)
        return error_say(err, -EINVAL, "%s: month %.*s has no day %.*s, so this would never run",
                         fields[SCHEDULE_DAY].title, SLICE_ARGS(words[SCHEDULE_MONTH]),
                         SLICE_ARGS(words[SCHEDULE_DAY]));
    return 0;
}

static int parse_every(const char *rest, struct schedule *schedule, struct error *err)
{
    struct slice word = take_word(&rest);
    if (!word.length || take_word(&rest).length)
        return error_say(err, -EINVAL, "@every takes one duration, as in @every 1h30m");
    AUTO_FREE char *duration = xstrndup(word.data, word.length);
    int r = duration_parse(duration, &schedule->every_ms, err);
    if (r < 0)
        return error_wrap(err, r, "@every");
    if (schedule->every_ms < SECOND_MS || schedule->every_ms > LONGEST_PERIOD_MS)
        return error_say(err, -EINVAL, "@every takes from 1s to %s",
                         duration_format(LONGEST_PERIOD_MS).text);
    return 0;
}

static int parse_descriptor(const char *rest, struct schedule *schedule, struct error *err)
{
    struct slice name = take_word(&rest);
    if (slice_equal_nocase(name, SLICE("@every")))
        return parse_every(rest, schedule, err);
    for (size_t i = 0; i < ARRAY_LEN(descriptors); i++) {
        if (!slice_equal_nocase(name, slice_of(descriptors[i].name)))
            continue;
        if (take_word(&rest).length)
            return error_say(err, -EINVAL, "nothing may follow %s", descriptors[i].name);
        return parse_fields(descriptors[i].meaning, schedule, err);
    }
    return error_say(err, -EINVAL,
                     "\"%.*s\" is not one of @yearly, @monthly, @weekly, @daily, @hourly, @every",
                     SLICE_ARGS(name));
}

int schedule_parse(const char *text, struct schedule *ret, struct error *err)
{
    struct schedule schedule = {0};
    const char *rest = text;
    struct slice word = take_word(&rest);
    if (slice_starts_with(word, SLICE("CRON_TZ=")) || slice_starts_with(word, SLICE("TZ="))) {
        struct slice prefix = slice_split(&word, '=');
        if (!word.length || word.length > ZONE_NAME_LONGEST)
            return error_say(err, -EINVAL, "%.*s= takes a time zone such as Europe/Berlin",
                             SLICE_ARGS(prefix));
        memcpy(schedule.zone, word.data, word.length);
        text = rest;
        word = take_word(&rest);
    }

    int r = slice_starts_with(word, SLICE("@")) ? parse_descriptor(text, &schedule, err)
                                                : parse_fields(text, &schedule, err);
    if (r == 0)
        *ret = schedule;
    return r;
}

int schedule_check(const char *text, struct error *err)
{
    struct schedule schedule;
    int r = schedule_parse(text, &schedule, err);
    return r == 0 && schedule.zone[0] ? zone_check(schedule.zone, err) : r;
}

/* The local time to search from, for the ticks at or after time, which lies in span. */
static int64_t search_start(const struct schedule *schedule, const struct zone *zone,
                            struct zone_span span, int64_t time)
{
    int64_t local = time + span.offset;
    if (!schedule->fixed_times || span.start == INT64_MIN)
        return local;

    /* Fixed times go on from what the clocks showed as they were changed. */
    int64_t left_off = span.start + zone_span_at(zone, span.start - 1).offset;
    return time == span.start ? left_off : MAX(local, left_off);
}

int64_t schedule_next(const struct schedule *schedule, const struct zone *zone, int64_t origin_ms,
                      int64_t after_ms)
{
    int64_t period = schedule->every_ms;
    if (period)
        return after_ms + period - ((after_ms - origin_ms) % period + period) % period;

    int64_t time = after_ms / SECOND_MS + 1, horizon = time + LONGEST_WAIT;
    while (time < horizon) {
        struct zone_span span = zone_span_at(zone, time);
        int64_t end = MIN(span.end, horizon);
        int64_t from = search_start(schedule, zone, span, time);
        int64_t tick = first_match(schedule, from, end + span.offset) - span.offset;
        if (tick < end)
            return MAX(tick, time) * SECOND_MS;
        time = end;
    }
    return SCHEDULE_NEVER;
}
