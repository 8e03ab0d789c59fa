/* history.h: what became of a trigger's latest events, and how far its schedule has got. */
#pragma once

#include "controller/order.h"

/* Adds a write of a trigger's records to the order, or fails and adds none. position may be NULL.
 */
int history_order(struct order *order, const char *namespace, const char *name,
                  const json_t *records, const json_t *position, struct error *err);

void history_get(const struct call *call);
void history_append(const struct call *call);
