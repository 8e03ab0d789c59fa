/* furnish.h: the init container's work. It brings what a stock image lacks. */
#pragma once

#include "base/error.h"

/* Puts the agent and the runtime's files in the pod's volume for them. */
int furnish_run(struct error *err);
