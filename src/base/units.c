#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/slice.h"

/* Beyond any real amount, and still exact in a double. */
#define LARGEST_AMOUNT 1e15

struct unit {
    const char *suffix;
    double worth;
};

/* Largest first; each table ends with a NULL suffix. */
static const struct unit durations[] = {
    {"d", 24 * HOUR_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1}, {0},
};
static const struct unit sizes[] = {
    {"Ti", 1024 * GIB}, {"Gi", GIB},  {"Mi", MIB}, {"Ki", KIB}, {"TiB", 1024 * GIB}, {"GiB", GIB},
    {"MiB", MIB},       {"KiB", KIB}, {"T", 1e12}, {"G", 1e9},  {"M", 1e6},          {"K", 1e3},
    {"k", 1e3},         {"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3},         {"kB", 1e3},
    {"B", 1},           {"", 1},      {0},
};
static const struct unit cpus[] = {{"", 1000}, {"m", 1}, {0}};

/* Reads one number and its unit from *text and adds their worth to *total. */
static bool add_term(const char **text, const struct unit *units, double *total)
{
    const char *start = *text;
    size_t digits = strspn(start, "0123456789.");
    char *end;
    double number = strtod(start, &end);
    if (digits == 0 || end != start + digits)
        return false;

    struct slice suffix = {end, 0};
    while (isalpha((unsigned char)end[suffix.length]))
        suffix.length++;
    for (const struct unit *unit = units; unit->suffix; unit++) {
        if (slice_equal(suffix, slice_of(unit->suffix))) {
            *total += number * unit->worth;
            *text = end + suffix.length;
            return *total <= LARGEST_AMOUNT;
        }
    }
    return false;
}

static bool parse_single(const char *text, const struct unit *units, int64_t *ret)
{
    double total = 0.5; /* rounds to nearest */
    if (!add_term(&text, units, &total) || *text)
        return false;
    *ret = (int64_t)total;
    return true;
}

int duration_parse(const char *text, int64_t *ret_ms, struct error *err)
{
    double total = 0.5;
    const char *rest = text;
    if (strcmp(text, "0") != 0) {
        do {
            if (!add_term(&rest, durations, &total))
                return error_say(err, -EINVAL, "\"%s\" is not a duration such as 500ms, 30s or 5m",
                                 text);
        } while (*rest);
    }
    *ret_ms = (int64_t)total;
    return 0;
}

int size_parse(const char *text, int64_t *ret_bytes, struct error *err)
{
    if (!parse_single(text, sizes, ret_bytes))
        return error_say(err, -EINVAL, "\"%s\" is not a size such as 64Ki, 256Mi or 2Gi", text);
    return 0;
}

int cpu_parse(const char *text, int64_t *ret_millicores, struct error *err)
{
    if (!parse_single(text, cpus, ret_millicores))
        return error_say(err, -EINVAL, "\"%s\" is not a number of CPUs such as 2, 0.5 or 250m",
                         text);
    return 0;
}

struct quantity duration_format(int64_t ms)
{
    struct quantity result = {"0s"};
    size_t length = 0;
    for (const struct unit *unit = durations; unit->suffix && ms > 0; unit++) {
        int64_t count = ms / (int64_t)unit->worth;
        if (count > 0 && length < sizeof result.text)
            length += (size_t)snprintf(result.text + length, sizeof result.text - length,
                                       "%" PRId64 "%s", count, unit->suffix);
        ms %= (int64_t)unit->worth;
    }
    return result;
}

struct quantity size_format(int64_t bytes)
{
    struct quantity result;
    if (bytes < KIB) {
        snprintf(result.text, sizeof result.text, "%" PRId64 "B", bytes);
        return result;
    }
    const struct unit *unit = sizes;
    while ((double)bytes < unit->worth)
        unit++;
    int decimals = bytes % (int64_t)unit->worth == 0 ? 0 : 1;
    snprintf(result.text, sizeof result.text, "%.*f%s", decimals, (double)bytes / unit->worth,
             unit->suffix);
    return result;
}
