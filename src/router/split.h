/* split.h: which calls a canary gets, and how each side's calls went. */
#pragma once

#include "base/json.h"

struct call;

/* A function has one only while its canary runs. */
struct split {
    int64_t revision, weight;
    struct target *target; /* left to queue.h */

    /* Of each hundred calls it gets exactly its weight, but at random places, so that a pattern in
     * the traffic cannot keep one kind of call from it. */
    int64_t calls_left, turns_left;
    unsigned short dice[3];
};

enum split_side {
    SIDE_NEITHER, /* the call names its revision or is a retry, or there is no canary */
    SIDE_STABLE,
    SIDE_CANARY,
};

/* NULL unless the Function's canary is running. The caller frees it. */
struct split *split_read(const json_t *function);

/* Whether both give the same revision the same share. Either may be NULL. */
bool split_equal(const struct split *a, const struct split *b);

enum split_side split_take_turn(struct split *split);

/* For a new call of a function that has a split. Leaves it its side's share of its trigger's lag.
 */
void split_assign(struct call *call);

/* Adds an ended call that has a side to what its target will report. */
void split_record(const struct call *call, int64_t ended_us);
