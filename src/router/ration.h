/* ration.h: bounds the connections that functions hold on the socket for context.call, so that one
 * sandbox cannot use up the others' share, nor all of them the router's descriptors. */
#pragma once

#include "base/map.h"

struct ration {
    bool isolated;
    size_t open, most;
    struct map holders; /* by PID namespace or pod; without isolation by process */
};

struct ration_holder;

struct ration ration_make(bool isolated);

/* Counts a connection against whoever made it. If that is one too many, answers it with 429 and
 * returns NULL; the caller then closes it. */
struct ration_holder *ration_take(struct ration *ration, int connection);
void ration_return(struct ration_holder *holder);
