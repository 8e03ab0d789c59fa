/* toolchain.h: finds a build's programs on this machine, and remembers what version managers said.
 * Blocks; safe on any thread. */
#pragma once

#include "base/json.h"

struct toolchains;

struct toolchains *toolchains_new(void);

/* As find_toolchain in driver.h. Beside the fingerprint, *ret has `identity`, which leaves out the
 * runtime's own files, and `setup`, with the fields that a launcher needs. */
int toolchains_find(struct toolchains *toolchains, const json_t *runtime, const json_t *tools,
                    int64_t max_age_ms, json_t **ret, struct error *err);
