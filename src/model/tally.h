/* tally.h: how some calls went. Routers keep one for each side of a canary, and the executor adds
 * them up. Durations are kept to within an eighth. */
#pragma once

#include "base/json.h"

enum { TALLY_BUCKETS = 288 }; /* up to three days */

/* Starts as all zeros. */
struct tally {
    int64_t calls, errors;
    int64_t timed; /* the calls that are in the buckets */
    int64_t buckets[TALLY_BUCKETS];
};

void tally_count(struct tally *tally, bool failed);
void tally_time(struct tally *tally, int64_t duration_us);
void tally_add(struct tally *sum, const struct tally *more);

/* A duration that this share of the timed calls did not exceed. 0 if there are none. */
int64_t tally_quantile_us(const struct tally *tally, double share);

/* How many are known to have taken longer. */
int64_t tally_slower_than(const struct tally *tally, int64_t duration_us);

/* As docs/router-link.md has it. The caller owns the JSON. */
json_t *tally_to_json(const struct tally *tally);
struct tally tally_from_json(const json_t *json);
