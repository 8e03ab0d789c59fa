#include "model/zone.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

#include "base/fs.h"
#include "base/text.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
enum { WIDEST_OFFSET = 26 * HOUR }; /* RFC 8536 */

struct change {
    int64_t time, offset;
};

/* "M3.5.0/2": on the last (5) Sunday (0) of March, at 02:00 by the clock as it then stands. */
struct yearly_change {
    int month, week, weekday;
    int64_t time_of_day;
};

/* A file lists the changes up to some year, and ends with a rule for those after them. */
struct zone {
    int64_t first_offset;
    bool has_summer;
    int64_t winter_offset, summer_offset;
    struct yearly_change to_summer, to_winter;
    size_t count;
    struct change changes[];
};

static bool take_mark(const char **text, char mark)
{
    bool found = **text == mark;
    *text += found;
    return found;
}

static bool take_number(const char **text, int low, int high, int *ret)
{
    struct slice digits = {*text, strspn(*text, "0123456789")};
    int64_t number;
    if (text_parse_number(digits, &number) < 0 || number < low || number > high)
        return false;
    *text += digits.length;
    *ret = (int)number;
    return true;
}

/* [+-]H[:MM[:SS]] */
static bool take_time(const char **text, int64_t *ret)
{
    int sign = !take_mark(text, '+') && take_mark(text, '-') ? -1 : 1;
    int hours, minutes = 0, seconds = 0;
    if (!take_number(text, 0, 167, &hours) ||
        (take_mark(text, ':') && !take_number(text, 0, 59, &minutes)) ||
        (take_mark(text, ':') && !take_number(text, 0, 59, &seconds)))
        return false;
    *ret = (int64_t)sign * (hours * HOUR + minutes * MINUTE + seconds);
    return true;
}

/* "CET" or "<+03>" */
static void skip_abbreviation(const char **text)
{
    if (take_mark(text, '<'))
        *text += strcspn(*text, ">");
    while (!take_mark(text, '>') && isalpha((unsigned char)**text))
        (*text)++;
}

static bool take_yearly_change(const char **text, struct yearly_change *ret)
{
    ret->time_of_day = (int64_t)2 * HOUR;
    return take_mark(text, ',') && take_mark(text, 'M') && take_number(text, 1, 12, &ret->month) &&
           take_mark(text, '.') && take_number(text, 1, 5, &ret->week) && take_mark(text, '.') &&
           take_number(text, 0, 6, &ret->weekday) &&
           (!take_mark(text, '/') || take_time(text, &ret->time_of_day));
}

/* "CET-1CEST,M3.5.0,M10.5.0/3", whose offsets count westwards. Without a summer the last change
 * holds for good. So it does with a rule by day of the year, which tzdata uses only to say that
 * summer never ends. */
static void read_rule(const char *text, struct zone *zone)
{
    int64_t west;
    skip_abbreviation(&text);
    if (!take_time(&text, &west))
        return;
    zone->winter_offset = -west;
    skip_abbreviation(&text);
    zone->summer_offset = take_time(&text, &west) ? -west : zone->winter_offset + HOUR;
    zone->has_summer =
        take_yearly_change(&text, &zone->to_summer) && take_yearly_change(&text, &zone->to_winter);
}

static uint64_t read_big_endian(const char *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return number;
}

/* The parts of a file that matter here. */
struct block {
    size_t change_count, type_count, leap_count;
    const char *times; /* of each change */
    const char *picks; /* the type that each change picks */
    const char *types; /* each starts with its offset */
};

enum { HEADER_SIZE = 44, COUNTS_AT = 20, TYPE_SIZE = 6 };

static bool take_block(struct slice *rest, size_t time_size, struct block *ret)
{
    enum { UNIVERSALS, STANDARDS, LEAPS, CHANGES, TYPES, LETTERS, COUNTS };
    if (rest->length < HEADER_SIZE || !slice_starts_with(*rest, SLICE("TZif")))
        return false;
    uint64_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = read_big_endian(rest->data + COUNTS_AT + 4 * i, 4);

    uint64_t size = HEADER_SIZE + counts[CHANGES] * (time_size + 1) + counts[TYPES] * TYPE_SIZE +
                    counts[LETTERS] + counts[LEAPS] * (time_size + 4) + counts[STANDARDS] +
                    counts[UNIVERSALS];
    if (size > rest->length || counts[TYPES] == 0)
        return false;
    *ret = (struct block){counts[CHANGES], counts[TYPES], counts[LEAPS], rest->data + HEADER_SIZE};
    ret->picks = ret->times + ret->change_count * time_size;
    ret->types = ret->picks + ret->change_count;
    *rest = slice_skip(*rest, size);
    return true;
}

static int64_t offset_of_type(const struct block *block, size_t type)
{
    return (int32_t)read_big_endian(block->types + type * TYPE_SIZE, 4);
}

int zone_parse(struct slice bytes, struct zone **ret)
{
    /* All is said twice, first with 32-bit times. The system's clock counts no leap seconds. */
    struct block block;
    if (!take_block(&bytes, 4, &block) || !take_block(&bytes, 8, &block) || block.leap_count)
        return -EINVAL;
    for (size_t type = 0; type < block.type_count; type++)
        if (llabs(offset_of_type(&block, type)) >= WIDEST_OFFSET)
            return -EINVAL;

    AUTO_FREE struct zone *zone =
        xcalloc(1, sizeof *zone + block.change_count * sizeof zone->changes[0]);
    zone->first_offset = offset_of_type(&block, 0);
    zone->count = block.change_count;
    for (size_t i = 0; i < zone->count; i++) {
        size_t type = (unsigned char)block.picks[i];
        int64_t time = (int64_t)read_big_endian(block.times + 8 * i, 8);
        if (type >= block.type_count || (i > 0 && time <= zone->changes[i - 1].time))
            return -EINVAL;
        zone->changes[i] = (struct change){time, offset_of_type(&block, type)};
    }

    struct slice footer = slice_skip(bytes, strlen("\n"));
    AUTO_FREE char *rule = xstrndup(footer.data, footer.length);
    read_rule(rule, zone);
    *ret = take_ptr(&zone);
    return 0;
}

/* "localtime" differs from one machine to the next. */
static bool is_name(const char *name)
{
    size_t length = strspn(name, NAME_CHARACTERS);
    return isupper((unsigned char)name[0]) && !name[length] && length <= ZONE_NAME_LONGEST;
}

int zone_load(const char *name, struct zone **ret, struct error *err)
{
    if (strcmp(name, "UTC") == 0) {
        *ret = NULL;
        return 0;
    }

    const char *folder = getenv("TZDIR");
    if (!folder || !*folder)
        folder = ZONE_FOLDER;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_BUFFER struct buffer bytes = {0};
    if (is_name(name) && fs_read_file(AT_FDCWD, path, MIB, &bytes, err) == 0 &&
        zone_parse(buffer_slice(&bytes), ret) == 0)
        return 0;

    if (access(folder, F_OK) < 0)
        return error_say(err, -EINVAL, "UTC is the only time zone until tzdata is installed");
    return error_say(err, -EINVAL, "\"%.64s\" is not a time zone such as Europe/Berlin or UTC",
                     name);
}

int zone_check(const char *name, struct error *err)
{
    struct zone *zone = NULL;
    int r = zone_load(name, &zone, err);
    zone_free(zone);
    return r;
}

/* The local time of a change, in a year as struct tm counts them. */
static int64_t local_time_of(const struct yearly_change *change, int year)
{
    /* The last week of a month starts seven days before the next month. */
    bool last = change->week == 5;
    struct tm week_start = {
        .tm_year = year,
        .tm_mon = last ? change->month : change->month - 1,
        .tm_mday = last ? 1 - 7 : 1 + 7 * (change->week - 1),
    };
    int64_t midnight = timegm(&week_start);
    int64_t days = (change->weekday - week_start.tm_wday + 7) % 7;
    return midnight + days * DAY + change->time_of_day;
}

/* Cuts a span, which holds time, at a change. */
static void narrow(struct zone_span *span, int64_t time, struct change change)
{
    if (change.time > time) {
        span->end = MIN(span->end, change.time);
    } else if (change.time > span->start) {
        span->start = change.time;
        span->offset = change.offset;
    }
}

static void narrow_by_rule(const struct zone *zone, struct zone_span *span, int64_t time)
{
    struct tm date = {0};
    gmtime_r(&(time_t){time}, &date);
    int64_t winter = zone->winter_offset, summer = zone->summer_offset;
    for (int year = date.tm_year - 1; year <= date.tm_year + 1; year++) {
        narrow(span, time, (struct change){local_time_of(&zone->to_summer, year) - winter, summer});
        narrow(span, time, (struct change){local_time_of(&zone->to_winter, year) - summer, winter});
    }
}

struct zone_span zone_span_at(const struct zone *zone, int64_t time)
{
    struct zone_span span = {INT64_MIN, INT64_MAX, zone ? zone->first_offset : 0};
    if (!zone)
        return span;

    size_t low = 0, high = zone->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        narrow(&span, time, zone->changes[middle]);
        if (zone->changes[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == zone->count && zone->has_summer)
        narrow_by_rule(zone, &span, time);
    return span;
}

struct timestamp zone_timestamp(const struct zone *zone, int64_t wall_ms)
{
    int64_t minutes = zone_span_at(zone, wall_ms / SECOND_MS).offset / MINUTE;
    struct timestamp stamp = timestamp_of(wall_ms + minutes * MINUTE_MS);
    if (zone) {
        size_t length = strlen(stamp.text) - strlen("Z");
        snprintf(stamp.text + length, sizeof stamp.text - length, "%c%02d:%02d",
                 minutes < 0 ? '-' : '+', abs((int)(minutes / 60 % 100)), abs((int)(minutes % 60)));
    }
    return stamp;
}

void zone_free(struct zone *zone)
{
    free(zone);
}
