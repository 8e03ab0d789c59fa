/* specs.h: the schema of each kind's spec, and the parts that they share. docs/objects.md and
 * api/openapi.yaml describe the same fields. */
#pragma once

#include "model/schema.h"

extern const struct schema spec_of_function, spec_of_trigger, spec_of_runtime;
extern const struct schema spec_of_data; /* a Secret's or a Config's */

extern const struct schema spec_text; /* any */
extern const struct schema spec_line; /* without control characters */

/* Refuses a map of strings whose keys and values come to more than limit bytes. */
int spec_check_map_size(const json_t *map, int64_t limit, struct fault *fault);

/* For a field whose schema depends on another field: checks it, absent or not, in place. */
int spec_check_part(json_t *record, const char *name, const struct schema *schema,
                    struct fault *fault);
