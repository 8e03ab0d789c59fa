/* secret.h: a Secret's values, as the platform itself uses them for credentials. */
#pragma once

#include "base/json.h"

/* The text of each key in the spec of the Secret with that name, without what editors add. The
 * caller owns *ret. -EINVAL if a value is binary. */
int secret_read_text(const char *name, const json_t *spec, json_t **ret, struct error *err);
