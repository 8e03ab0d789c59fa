/* code.h: lays a function's bundles out as its runtime expects them. Blocks. */
#pragma once

#include "base/error.h"

struct code_bundles {
    int code;
    int layer;                /* of dependencies, or -1 */
    const char *layer_folder; /* the name that they have in their bundle, and get in the code */
    int libraries;            /* or -1 */
};

/* Unpacks bundles whose digests have been checked into empty folders, which may be another
 * user's. Only we can write what is put there. */
int code_unpack(const struct code_bundles *bundles, const char *folder,
                const char *libraries_folder, struct error *err);
