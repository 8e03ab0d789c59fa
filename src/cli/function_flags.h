/* function_flags.h: the flags of deploy and run that set a Function's fields. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

extern const struct flag function_flags[];

/* Adds to patch what those flags and --unset ask for. existing is the stored Function, or NULL.
 * Values stay text, for the schema to read. "--unset route" is left to the caller. */
int function_flags_apply(const struct arguments *arguments, const json_t *existing, json_t *patch,
                         struct error *err);

/* Whether --unset names field. */
bool arguments_unset(const struct arguments *arguments, const char *field);

/* The flag that sets the field at a dotted path, or one above it. NULL if there is none. */
const struct flag *function_flag_for(const char *field);
