/* layers.h: remembers which layer a dependencies step made from what. Blocks; safe on any thread.
 *
 * The layers themselves are bundles, which the controller keeps. Here is one small file for each
 * key. It names the layer, or else further inputs, which are known only once the step has run and
 * which extend the key to that of a second file.
 *
 * Where the builder's folder does not last, the caller keeps copies of the records elsewhere. Both
 * `spares` and `used` are objects from keys to records: the first stands in for missing files, and
 * the second receives what was read or written. */
#pragma once

#include "base/digest.h"
#include "base/json.h"

/* Hashes circumstances, which is all else that the layer depends on, with the files of the source
 * that step, a Runtime's build.dependencies, names. */
int layers_key(int source, const json_t *step, const json_t *circumstances, struct digest *ret,
               struct error *err);

/* True if the step has run on the same inputs. *ret is empty if it made no layer. */
bool layers_find(int source, const struct digest *key, const json_t *spares, json_t *used,
                 struct digest *ret);

/* inputs is an array of paths in the source. */
int layers_remember(int source, const struct digest *key, const json_t *inputs,
                    const struct digest *layer, json_t *used, struct error *err);
