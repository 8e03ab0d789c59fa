/* seeded.h: random choices that repeat. KAON_TEST_SEED=N makes others. */
#pragma once

#include "unit.h"

#include <stdlib.h>

#include "base/macros.h"

static unsigned seeded_state;

static inline void seeded_begin(void)
{
    const char *given = getenv("KAON_TEST_SEED");
    seeded_state = given ? (unsigned)strtoul(given, NULL, 10) : 1;
    print_message("KAON_TEST_SEED=%u\n", seeded_state);
}

/* From 0 up to, but never, the bound. */
static inline size_t below(size_t bound)
{
    return (size_t)rand_r(&seeded_state) % bound;
}

static inline bool one_in(size_t count)
{
    return below(count) == 0;
}

#define PICK(...)                              \
    ({                                         \
        const char *choices[] = {__VA_ARGS__}; \
        choices[below(ARRAY_LEN(choices))];    \
    })
