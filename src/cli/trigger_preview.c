#include "cli/trigger_preview.h"

#include <time.h>

#include "base/text.h"
#include "cli/absence.h"
#include "cli/output.h"
#include "cli/trigger_types.h"
#include "model/schedule.h"
#include "model/trigger.h"

enum { FEW_RUNS = 3, USUAL_RUNS = 5, MOST_RUNS = 10000 };

struct timetable {
    struct schedule schedule;
    struct zone *zone;
    int64_t origin_ms; /* what @every counts from */
};

static void timetable_release(struct timetable *timetable)
{
    zone_free(timetable->zone);
}

/* A zone in the schedule itself has the last word. zone may be NULL. */
static int timetable_read(const char *schedule, const char *zone, struct timetable *timetable,
                          struct error *err)
{
    int r = schedule_parse(schedule, &timetable->schedule, err);
    if (r < 0)
        return r;
    if (*timetable->schedule.zone)
        zone = timetable->schedule.zone;
    return zone_load(zone ?: "UTC", &timetable->zone, err);
}

/* The value of the first key that has that type of value, or NULL. */
static const char *value_of_type(const json_t *type, const json_t *config, const char *wanted)
{
    size_t i;
    json_t *key;
    json_array_foreach(json_at(type, "spec.config"), i, key)
        if (text_equal(json_text_at(key, "type", ""), wanted))
            return json_string_value(json_object_get(config, json_text_at(key, "name", "")));
    return NULL;
}

/* zone, unless it is NULL, stands in for the trigger's. */
static int timetable_of_trigger(const json_t *trigger, const json_t *type, const char *zone,
                                struct timetable *timetable, struct error *err)
{
    AUTO_JSON json_t *config = trigger_config(trigger, type);
    const char *schedule = value_of_type(type, config, "schedule");
    if (!schedule)
        return error_say(err, -EINVAL, "trigger %s has no schedule: its type is %s",
                         reference_of(trigger).name, json_text_at(trigger, "spec.type", ""));
    timestamp_parse(json_text_at(trigger, "status.since", ""), &timetable->origin_ms);
    return timetable_read(schedule, zone ?: value_of_type(type, config, "timezone"), timetable,
                          err);
}

/* An array of RFC 3339 times, which the caller owns. */
static json_t *list_runs(const struct timetable *timetable, int64_t after_ms, int64_t count)
{
    json_t *runs = json_array();
    for (int64_t i = 0; i < count; i++) {
        after_ms =
            schedule_next(&timetable->schedule, timetable->zone, timetable->origin_ms, after_ms);
        if (after_ms == SCHEDULE_NEVER)
            break;
        json_array_append_new(runs, json_string(zone_timestamp(timetable->zone, after_ms).text));
    }
    return runs;
}

char *run_describe(const char *time)
{
    struct tm local = {0};
    const char *rest = strptime(time, "%Y-%m-%dT%H:%M:%S", &local);
    if (!rest)
        return xstrdup(time);
    char text[sizeof(struct timestamp)];
    strftime(text, sizeof text, "%a %Y-%m-%d %H:%M:%S", &local);
    const char *offset = rest + strspn(rest, ".0123456789");
    return xasprintf("%s %s", text,
                     text_equal(offset, "Z") || text_equal(offset, "+00:00") ? "UTC" : offset);
}

static void print_runs(const json_t *runs, const char *margin)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        AUTO_FREE char *run = run_describe(json_string_value(json_array_get(runs, i)));
        print("%s%s", margin, run);
    }
}

void trigger_print_next_runs(const json_t *trigger, const json_t *type)
{
    CLEANUP(timetable_release) struct timetable timetable = {0};
    struct error no_schedule;
    if (json_bool_at(trigger, "spec.paused", false) ||
        timetable_of_trigger(trigger, type, NULL, &timetable, &no_schedule) < 0)
        return;
    AUTO_JSON json_t *runs = list_runs(&timetable, clock_wall_ms(), FEW_RUNS);
    print("Next runs:");
    print_runs(runs, "  ");
}

/* A time without an offset is one on the zone's clocks. */
static int parse_start(const char *text, const struct zone *zone, int64_t *ret_ms,
                       struct error *err)
{
    static const char *const forms[] = {"%F", "%F %R", "%FT%R", "%F %T", "%FT%T"};
    if (timestamp_parse(text, ret_ms) == 0)
        return 0;
    for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
        struct tm fields = {0};
        const char *rest = strptime(text, forms[i], &fields);
        if (!rest || *rest)
            continue;
        int day = fields.tm_mday;
        int64_t local = timegm(&fields);
        if (fields.tm_mday != day)
            break;
        int64_t nearly = local - zone_span_at(zone, local).offset;
        *ret_ms = (local - zone_span_at(zone, nearly).offset) * SECOND_MS;
        return 0;
    }
    return usage_error(err,
                       "--from needs a time such as 2027-03-27, '2027-03-27 12:00' or "
                       "2027-03-27T12:00:00Z, not \"%s\"",
                       text);
}

static int read_stored(const struct arguments *arguments, const char *zone,
                       struct timetable *timetable, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *trigger = NULL;
    int r = session_open(arguments, &session, err);
    if (r == 0)
        r = absence_get(session, session_refer(session, KIND_TRIGGER, arguments->words[0]),
                        &trigger, err);
    if (r != 0)
        return r;
    AUTO_JSON json_t *type = trigger_type_fetch(session, json_text_at(trigger, "spec.type", ""));
    return timetable_of_trigger(trigger, type, zone, timetable, err);
}

static int read_timetable(const struct arguments *arguments, struct timetable *timetable,
                          struct error *err)
{
    const char *word = arguments->words[0], *zone = arguments_value(arguments, "timezone", NULL);
    if (arguments->word_count > 1)
        return usage_error(err, "put the schedule in quotes, as in '30 2 * * *'");
    if (zone && zone_check(zone, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--timezone");
    if (name_check(word, err) == 0)
        return read_stored(arguments, zone, timetable, err);
    if (timetable_read(word, zone, timetable, err) < 0)
        return error_wrap(err, WRONG_USAGE, "schedule");
    return 0;
}

static int preview(const struct arguments *arguments, struct error *err)
{
    const char *from = arguments_value(arguments, "from", NULL);
    CLEANUP(timetable_release) struct timetable timetable = {0};
    int64_t count = USUAL_RUNS, start_ms = clock_wall_ms();
    enum format format;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = arguments_count(arguments, "count", MOST_RUNS, &count, err);
    if (r == 0)
        r = read_timetable(arguments, &timetable, err);
    if (r == 0 && from)
        r = parse_start(from, timetable.zone, &start_ms, err);
    if (r != 0)
        return r;

    timetable.origin_ms = timetable.origin_ms ?: start_ms;
    AUTO_JSON json_t *runs = list_runs(&timetable, start_ms, count);
    if (format == FORMAT_TEXT)
        print_runs(runs, "");
    else
        print_value(runs, format);
    return 0;
}

static const struct flag preview_flags[] = {
    {"timezone", "ZONE", "Such as Europe/Berlin (the trigger's, or UTC)"},
    {"from", "TIME", "Show the runs after this date or time (now)"},
    {"count", "N", "How many (5)"},
    {0},
};

const struct command trigger_preview_command = {
    .name = "trigger preview",
    .operands = "SCHEDULE|TRIGGER",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .summary = "Show when a schedule, or a trigger, will run",
    .details = "A schedule needs no server.",
    .example = "kaon trigger preview '30 2 * * *' --timezone Europe/Berlin --from 2027-03-27",
    .flags = {preview_flags, format_flags, session_flags},
    .run = preview,
};
