/* canary_flags.h: the flags of `kaon deploy` that set spec.canary. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

extern const struct flag canary_flags[];

/* Adds --canary, and what --unset says of canaries, to patch. existing may be NULL. Call it before
 * function_flags_apply, which adds the flags that have a field. */
int canary_flags_apply(const struct arguments *arguments, const json_t *existing, json_t *patch,
                       struct error *err);

/* Whether any of them was given. */
bool canary_flags_given(const struct arguments *arguments);

/* By its name, or by a field that it sets, with or without "spec.". NULL if there is none. */
const struct flag *canary_flag_for(const char *text);
