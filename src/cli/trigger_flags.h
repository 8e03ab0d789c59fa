/* trigger_flags.h: from what follows `kaon trigger set` to a change of the Trigger. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

extern const struct flag trigger_flags[];

/* Adds to patch what the flags and the KEY=VALUE words ask for. existing is the stored Trigger and
 * type its TriggerType; either may be NULL. Values stay text, for the schema to read. */
int trigger_flags_apply(const struct arguments *arguments, const json_t *existing,
                        const json_t *type, json_t *patch, struct error *err);

/* If err blames a field, makes it blame the flag or key as it was typed, and returns WRONG_USAGE.
 * Otherwise returns result. */
int trigger_flags_blame(int result, struct error *err);
