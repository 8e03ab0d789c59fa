/* unconfirmed.h: the publications that wait for a broker's word, each by a number, and their
 * deadline. Loop thread only. */
#pragma once

#include "triggers/delivery/source.h"

struct unconfirmed;

/* overdue is called when the oldest has waited too long, and must call unconfirmed_fail_all. */
struct unconfirmed *unconfirmed_new(uv_loop_t *loop, struct inlet *inlet,
                                    void (*overdue)(void *arg), void *arg);

void unconfirmed_add(struct unconfirmed *unconfirmed, int64_t number,
                     struct publication *publication);

/* NULL if that one has failed already. Otherwise the caller passes it to inlet_published. */
struct publication *unconfirmed_take(struct unconfirmed *unconfirmed, int64_t number);
/* Likewise, and NULL if there is none. */
struct publication *unconfirmed_take_oldest(struct unconfirmed *unconfirmed);

/* Has each tried again. */
void unconfirmed_fail_all(struct unconfirmed *unconfirmed, const char *reason);

/* Forgets those that are left. */
void unconfirmed_free(struct unconfirmed *unconfirmed);
