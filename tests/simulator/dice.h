/* dice.h: random numbers that a seed repeats, on any machine. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

struct dice {
    unsigned short state[3];
};

static inline struct dice dice_of(int64_t seed)
{
    /* Seeds that are neighbours must not begin alike. */
    uint64_t mixed = ((uint64_t)seed + 1) * 0x9e3779b97f4a7c15;
    return (struct dice){{mixed >> 16, mixed >> 32, mixed >> 48}};
}

/* From 0 up to, but never, 1. */
static inline double dice_roll(struct dice *dice)
{
    return erand48(dice->state);
}

/* The gap between events that come at random, once in a unit of time on average. */
static inline double dice_gap(struct dice *dice)
{
    return -log(1 - dice_roll(dice));
}
