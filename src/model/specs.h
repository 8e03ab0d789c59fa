/* specs.h: the schema of each kind's spec, and the parts that they share. docs/objects.md and
 * api/openapi.yaml describe the same fields. */
#pragma once

#include "base/clock.h"
#include "base/units.h"
#include "model/name.h"
#include "model/schema.h"

extern const struct schema spec_of_function, spec_of_trigger, spec_of_trigger_type, spec_of_runtime;
extern const struct schema spec_of_data; /* a Secret's or a Config's */

extern const struct schema spec_text; /* any */
extern const struct schema spec_line; /* without control characters */
extern const struct schema spec_name;
extern const char *const spec_guarantees[];

enum { SPEC_LONGEST_LIST = 64, SPEC_MOST_SLOTS = 1000 };
#define SPEC_LONGEST_WAIT_MS (24 * HOUR_MS)

/* Fields of a record. */
#define SPEC_DURATION(name, least, most)                                            \
    {                                                                               \
        name, SCHEMA_AMOUNT, .parse = duration_parse, .min = (least), .max = (most) \
    }
#define SPEC_LIST_OF(name, of)                                    \
    {                                                             \
        name, SCHEMA_LIST, .item = (of), .max = SPEC_LONGEST_LIST \
    }
#define SPEC_VARIABLES(name)                                                    \
    {                                                                           \
        name, SCHEMA_MAP, .check_key = name_check_variable, .item = &spec_text, \
                          .check = spec_check_variables                         \
    }

int spec_check_line(const char *text, struct error *err);
int spec_check_filled_line(const char *text, struct error *err);
int spec_check_variables(json_t *variables, struct fault *fault);
int spec_check_min_below_max(json_t *record, struct fault *fault);

/* Refuses a map of strings whose keys and values come to more than limit bytes. */
int spec_check_map_size(const json_t *map, int64_t limit, struct fault *fault);

/* For a field whose schema depends on another field: checks it, absent or not, in place. */
int spec_check_part(json_t *record, const char *name, const struct schema *schema,
                    struct fault *fault);
