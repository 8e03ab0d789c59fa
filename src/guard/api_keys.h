/* api_keys.h: the keys that a route takes, each with the name of its holder. */
#pragma once

#include "base/json.h"

struct api_keys;

/* values maps names to keys. No error quotes a key. The caller owns *ret. */
int api_keys_parse(const json_t *values, struct api_keys **ret, struct error *err);

/* Lends the name of the key's holder, or NULL. Its time tells nothing about the keys. */
const char *api_keys_find(const struct api_keys *keys, struct slice key);

/* Accepts NULL. */
void api_keys_free(struct api_keys *keys);
