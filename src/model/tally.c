#include "model/tally.h"

enum { PER_DOUBLING = 8 };

#define MOST_IN_REPORT ((int64_t)1000000000) /* so that no sum overflows */

/* As in a floating-point number: an exponent, then the three bits that follow the highest. */
static size_t bucket_of(int64_t duration_us)
{
    size_t exponent = 0;
    int64_t leading = MAX(duration_us, 0);
    for (; leading >= 2 * (int64_t)PER_DOUBLING; leading /= 2)
        exponent++;
    return MIN(exponent * PER_DOUBLING + (size_t)leading, (size_t)TALLY_BUCKETS - 1);
}

static int64_t least_in(size_t bucket)
{
    if (bucket < PER_DOUBLING)
        return (int64_t)bucket;
    return (int64_t)(PER_DOUBLING + bucket % PER_DOUBLING) << (bucket / PER_DOUBLING - 1);
}

void tally_count(struct tally *tally, bool failed)
{
    tally->calls++;
    tally->errors += failed;
}

void tally_time(struct tally *tally, int64_t duration_us)
{
    tally->timed++;
    tally->buckets[bucket_of(duration_us)]++;
}

void tally_add(struct tally *sum, const struct tally *more)
{
    sum->calls += more->calls;
    sum->errors += more->errors;
    sum->timed += more->timed;
    for (size_t i = 0; i < TALLY_BUCKETS; i++)
        sum->buckets[i] += more->buckets[i];
}

int64_t tally_quantile_us(const struct tally *tally, double share)
{
    int64_t seen = 0;
    for (size_t i = 0; i < TALLY_BUCKETS; i++) {
        seen += tally->buckets[i];
        if (seen > 0 && (double)seen >= share * (double)tally->timed)
            return least_in(i + 1) - 1;
    }
    return 0;
}

int64_t tally_slower_than(const struct tally *tally, int64_t duration_us)
{
    int64_t count = 0;
    for (size_t i = bucket_of(duration_us) + 1; i < TALLY_BUCKETS; i++)
        count += tally->buckets[i];
    return count;
}

json_t *tally_to_json(const struct tally *tally)
{
    json_t *durations = json_array();
    for (size_t i = 0; i < TALLY_BUCKETS; i++)
        if (tally->buckets[i])
            json_array_append_new(durations, json_pack("[II]", (json_int_t)least_in(i),
                                                       (json_int_t)tally->buckets[i]));
    return json_pack("{sI sI so}", "calls", (json_int_t)tally->calls, "errors",
                     (json_int_t)tally->errors, "durations", durations);
}

static int64_t count_in(const json_t *value)
{
    return CLAMP((int64_t)json_integer_value(value), 0, MOST_IN_REPORT);
}

struct tally tally_from_json(const json_t *json)
{
    struct tally tally = {.calls = count_in(json_at(json, "calls"))};
    tally.errors = MIN(count_in(json_at(json, "errors")), tally.calls);
    size_t i;
    const json_t *pair;
    json_array_foreach(json_at(json, "durations"), i, pair) {
        int64_t count = count_in(json_array_get(pair, 1));
        tally.buckets[bucket_of(json_integer_value(json_array_get(pair, 0)))] += count;
        tally.timed += count;
    }
    return tally;
}
