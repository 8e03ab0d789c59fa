/* limiter.h: a rate limit for each of many keys. It reads no clock.
 *
 * Each request puts its key in debt by period / count, and time pays the debt off. A request is
 * refused if the debt would pass that of a whole burst. So a key needs only one number, the moment
 * at which it is free of debt, and can be forgotten from then on. */
#pragma once

#include "base/map.h"
#include "model/guards.h"

/* Past this many in debt, the one that was heard from longest ago is forgiven. */
enum { LIMITER_MOST_KEYS = 50000 };

/* All zeros is a limiter that has seen nobody. */
struct limiter {
    struct map debtors;
    struct list by_last_request;
};

struct allowance {
    bool granted;
    int64_t remaining; /* requests that would be granted at once after this one */
    int64_t retry_ns;  /* until one would be granted; 0 if this one was */
    int64_t reset_ns;  /* until a whole burst would be */
};

/* Counts a request, unless it is refused. rules must be the same each time. */
struct allowance limiter_take(struct limiter *limiter, const struct rate_rules *rules,
                              struct slice key, int64_t now_us);

/* What limiter_take would say. */
struct allowance limiter_peek(const struct limiter *limiter, const struct rate_rules *rules,
                              struct slice key, int64_t now_us);

void limiter_release(struct limiter *limiter);
