#include "simulator/arrivals.h"

#include <math.h>

#include "base/fs.h"
#include "base/text.h"
#include "simulator/dice.h"

enum {
    SLICES_A_SECOND = 10, /* the rate is taken as level within each */
    LONGEST_SPAN_DAYS = 31,
    LONGEST_NUMBER = 40,
};

#define LARGEST_FILE (256 * MIB)
#define LARGEST_SECONDS 1e12

const struct pattern arrivals_patterns[] = {
    {"step", 1, {{240, 0.2, 0.2}, {240, 1, 1}, {240, 0.2, 0.2}}},
    {"spike", 1, {{240, 0.1, 0.1}, {10, 1, 1}, {240, 0.1, 0.1}}},
    {"ramp", 1, {{240, 0, 1}, {60, 1, 1}, {240, 1, 0.2}, {180, 0.2, 0.2}}},
    {"periodic", 16, {{30, 0.1, 0.1}, {15, 1, 1}}},
    {"sparse", 1, {{6 * 3600, 1.0 / 15000, 1.0 / 15000}}},
    {0},
};

const struct pattern *arrivals_find_pattern(const char *name)
{
    for (const struct pattern *pattern = arrivals_patterns; pattern->name; pattern++)
        if (text_equal(pattern->name, name))
            return pattern;
    return NULL;
}

struct generator {
    const struct traffic *traffic;
    struct dice dice;
    int64_t now;
    double gap; /* to the next call, in calls expected meanwhile */
    struct times arrivals;
};

static double draw_gap(struct generator *generator)
{
    return generator->traffic->is_even ? 1 : dice_gap(&generator->dice);
}

static void generate_phase(struct generator *generator, const struct phase *phase)
{
    const int64_t slice_us = SECOND_US / SLICES_A_SECOND;
    int64_t slices = phase->seconds * SLICES_A_SECOND;
    for (int64_t i = 0; i < slices; i++) {
        double level = phase->from + (phase->to - phase->from) * (double)i / (double)slices;
        double expected = level * generator->traffic->peak_rate / SLICES_A_SECOND;
        for (; generator->gap < expected; generator->gap += draw_gap(generator)) {
            int64_t offset = (int64_t)(generator->gap / expected * (double)slice_us);
            ARRAY_APPEND(&generator->arrivals, generator->now + offset);
        }
        generator->gap -= expected;
        generator->now += slice_us;
    }
}

struct times arrivals_generate(const struct pattern *pattern, const struct traffic *traffic)
{
    struct generator generator = {.traffic = traffic, .dice = dice_of(traffic->seed)};
    generator.gap = draw_gap(&generator);
    for (int round = 0; round < pattern->rounds; round++)
        for (const struct phase *phase = pattern->phases; phase->seconds; phase++)
            generate_phase(&generator, phase);
    return generator.arrivals;
}

static int parse_seconds(struct slice text, int64_t *ret_us, struct error *err)
{
    AUTO_FREE char *copy = xstrndup(text.data, MIN(text.length, LONGEST_NUMBER));
    char *end;
    double seconds = strtod(copy, &end);
    if (end == copy + text.length && fabs(seconds) < LARGEST_SECONDS) {
        *ret_us = llround(seconds * SECOND_US);
        return 0;
    }
    AUTO_BUFFER struct buffer shown = {0};
    text_append_printable(&shown, (struct slice){text.data, MIN(text.length, LONGEST_NUMBER)});
    return error_say(err, -EINVAL, "\"%s\" is not a time in seconds", buffer_string(&shown));
}

static struct slice next_line(struct slice *rest)
{
    struct slice line = slice_split(rest, '\n');
    if (line.length > 0 && line.data[line.length - 1] == '\r')
        line.length--;
    return slice_trim(line);
}

int arrivals_parse(struct slice text, struct times *ret, struct error *err)
{
    const struct slice byte_order_mark = SLICE("\xEF\xBB\xBF");
    if (slice_starts_with(text, byte_order_mark))
        text = slice_skip(text, byte_order_mark.length);

    AUTO_TIMES struct times times = {0};
    for (size_t number = 1; text.length > 0; number++) {
        struct slice line = next_line(&text);
        if (line.length == 0)
            continue;
        int64_t time = 0;
        int r = parse_seconds(line, &time, err);
        if (r < 0)
            return error_wrap(err, r, "line %zu", number);
        ARRAY_APPEND(&times, time);
    }
    if (times.count == 0)
        return error_say(err, -EINVAL, "there are no arrival times");

    times_sort(&times);
    int64_t first = times.items[0];
    if (times.items[times.count - 1] - first > LONGEST_SPAN_DAYS * 24 * 60 * MINUTE_US)
        return error_say(err, -ERANGE, "the times span more than %d days: are they in seconds?",
                         LONGEST_SPAN_DAYS);
    for (size_t i = 0; i < times.count; i++)
        times.items[i] -= first;
    *ret = times;
    times = (struct times){0};
    return 0;
}

int arrivals_read(const char *path, struct times *ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, LARGEST_FILE, &text, err);
    if (r < 0)
        return r;
    r = arrivals_parse(buffer_slice(&text), ret, err);
    return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}
