/* suggest.h: the name that someone most likely meant. */
#pragma once

#include "base/macros.h"

/* Start with {.typed = text}, offer each valid name, then read best. Borrows every string. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while no name is close enough to be worth showing */
    size_t distance;
};

void suggest_offer(struct suggestion *suggestion, const char *name);

/* The best of names, which ends with NULL. */
const char *suggest_nearest(const char *typed, const char *const *names);
