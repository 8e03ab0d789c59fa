/* patch.h: JSON Merge Patch, RFC 7396. */
#pragma once

#include "base/json.h"

/* Returns target, which may be NULL, as the patch leaves it. Changes neither; the result may share
 * parts of both. */
json_t *patch_merge(const json_t *target, const json_t *patch);

/* Takes value, and makes the objects on the dotted path that are missing. */
void patch_set(json_t *patch, const char *path, json_t *value);

/* The same for one key, which may hold dots, of the map at path. */
void patch_set_key(json_t *patch, const char *path, struct slice key, json_t *value);
