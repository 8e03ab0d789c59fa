/* image_flags.h: the flags of `kaon deploy` that make a function of a ready-made image. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

extern const struct flag image_flags[];

/* The one of that name, or the one that sets that field or a part of it; or NULL. */
const struct flag *image_flag_for(const char *name_or_field);

/* Adds them, and what --unset says of them, to a Function's merge patch. existing is NULL for a new
 * function. A function that turns from code to an image, or back, loses what only the other had. */
int image_flags_apply(const struct arguments *arguments, bool has_path, const json_t *existing,
                      json_t *patch, struct error *err);
