/* harvest.h: collects what a step of a build has left. Its processes must all have ended. Blocks.
 */
#pragma once

#include "base/json.h"
#include "bundle/bundle.h"

/* Packs the open working folder, or, unless layer is NULL, only the folder of that name in it.
 * *ret_bundle is a nameless file in the folder scratch, or -1 if that layer is absent or empty. */
int harvest_pack(int root, const char *layer, const struct bundle_limits *limits,
                 const char *scratch, int *ret_bundle, struct error *err);

/* An array of the source's paths that the step has listed in the file `inputs` of the open folder.
 * root is where the step saw its working folder. */
json_t *harvest_inputs(int folder, const char *root);
