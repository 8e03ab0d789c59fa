/* trigger_preview.h: when a trigger with a schedule will run. */
#pragma once

#include "base/json.h"

/* Prints its next few runs, in its own zone. Prints nothing unless its TriggerType, which may be
 * NULL, has a key for a schedule. */
void trigger_print_next_runs(const json_t *trigger, const json_t *type);

/* "Sun 2027-03-28 03:00:00 +02:00", from RFC 3339 with that offset. The caller frees it. */
char *run_describe(const char *time);
