/* scalar.h: single values between their written and their typed forms. */
#pragma once

#include "base/json.h"

/* Up to here a double holds every whole number. */
#define SCALAR_LARGEST_WHOLE 9e15

/* A string, number or boolean as it would be written, which the caller frees; else NULL. */
char *scalar_to_text(const json_t *value);

/* true, yes, on and their opposites, in any case. -EINVAL otherwise. */
int scalar_parse_boolean(const char *text, bool *ret);

/* A finite decimal number. -EINVAL otherwise. */
int scalar_parse_number(const char *text, double *ret);

/* An integer if the number is whole, else a real. */
json_t *scalar_from_number(double number);

/* What parse, one of those in units.h, makes of the value at a dotted path; else the fallback. */
int64_t scalar_amount_at(const json_t *root, const char *path,
                         int (*parse)(const char *text, int64_t *ret, struct error *err),
                         int64_t fallback);
