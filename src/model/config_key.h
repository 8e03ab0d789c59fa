/* config_key.h: one entry of a TriggerType's spec.config, and the values that it allows. */
#pragma once

#include "model/schema.h"

/* What such an entry may hold. */
extern const struct schema config_key_schema;

/* The entry with that name in a list of them, or NULL. */
const json_t *config_key_find(const json_t *keys, const char *name);

/* Gives the value in its tidy form, which the caller owns, or -EINVAL. */
int config_key_check(const json_t *key, const json_t *value, json_t **ret, struct fault *fault);
