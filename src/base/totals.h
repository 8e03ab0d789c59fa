/* totals.h: sums by name, kept in a JSON object. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* A name that is missing counts as 0. */
static inline void totals_add(json_t *totals, const char *name, int64_t amount)
{
    json_int_t before = json_integer_value(json_object_get(totals, name));
    json_object_set_new(totals, name, json_integer(before + amount));
}
