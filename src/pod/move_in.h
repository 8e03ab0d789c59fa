/* move_in.h: puts an order's code, secrets and configs in the pod's volumes, off the loop. */
#pragma once

#include "pod/inbox.h"

/* err is NULL if all is in place. */
typedef void move_in_fn(const struct error *err, void *arg);

/* False, and nothing is done, while the inbox lacks a bundle that the order names. Otherwise the
 * order must stay as it is, and the inbox open, until done. */
bool move_in(uv_loop_t *loop, const struct inbox *inbox, const json_t *order, move_in_fn *done,
             void *arg);
