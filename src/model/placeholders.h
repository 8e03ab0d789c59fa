/* placeholders.h: text with {NAME} in it, to be filled in for each event.
 *
 * {json:NAME} writes the value as JSON. "{{" is one brace, and any other brace is itself, so a JSON
 * document needs no escapes. */
#pragma once

#include "base/json.h"

/* The value for a name, which the caller then owns, or NULL for none. A string may hold any
 * bytes: only JSON replaces those that are not UTF-8. */
typedef json_t *placeholder_fn(struct slice name, const void *arg);

/* Appends text, filled in. No value is nothing, or as JSON null. */
void placeholders_fill(const char *text, placeholder_fn *look_up, const void *arg,
                       struct buffer *out);

/* Fails unless every placeholder is one of names, which ends with NULL. */
int placeholders_check(const char *text, const char *const *names, struct error *err);
