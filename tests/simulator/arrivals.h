/* arrivals.h: when calls come, made up or read from a file. The caller owns the sorted times. */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "simulator/times.h"

/* A spell in which the rate goes in a straight line between two fractions of the peak. */
struct phase {
    int64_t seconds;
    double from, to;
};

struct pattern {
    const char *name;
    int rounds;
    struct phase phases[5]; /* ends with an empty one */
};

/* Ends with one that has no name. */
extern const struct pattern arrivals_patterns[];

/* NULL if there is none. */
const struct pattern *arrivals_find_pattern(const char *name);

struct traffic {
    double peak_rate; /* calls a second */
    bool is_even;     /* otherwise calls come at random, each regardless of the others */
    int64_t seed;
};

struct times arrivals_generate(const struct pattern *pattern, const struct traffic *traffic);

/* Seconds, one on each line, in any order and from any origin. The earliest becomes zero. */
int arrivals_parse(struct slice text, struct times *ret, struct error *err);
int arrivals_read(const char *path, struct times *ret, struct error *err);
