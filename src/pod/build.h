/* build.h: the gate of a build's pod. It runs one step for the builder, by the requests that
 * docs/build-contract.md lists. */
#pragma once

#include "base/error.h"

/* Returns only if it cannot start. The process exits on SIGTERM, or if the builder leaves in the
 * middle of the step. */
int build_run(struct error *err);
