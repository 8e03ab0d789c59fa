/* build_folders.h: the folders of a step, below POD_WORK. Blocks.
 *
 * They are mounted in the step's container before anything comes, so each is filled in place. */
#pragma once

#include "base/json.h"

/* For the init container. places is an array of paths, or NULL; those of folders end in a slash. */
int build_folders_make(const json_t *places, struct error *err);

struct build_bundles {
    int source;
    int layer, luggage; /* or -1 */
};

/* Makes all that the step starts with. order is the body of the builder's request. */
int build_folders_fill(const json_t *order, const struct build_bundles *bundles, struct error *err);

/* As harvest_pack and harvest_inputs. */
int build_folders_pack(const json_t *order, int *ret_bundle, json_t **ret_inputs,
                       struct error *err);
