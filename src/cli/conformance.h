/* conformance.h: the checks of the runtime contract, made through a probe. */
#pragma once

#include "cli/probe.h"

/* What a check returns for a part of the contract that the runtime is free to leave out. */
#define NOT_OFFERED (-EOPNOTSUPP)

struct check {
    const char *name;
    const char *claim; /* what is so if it passes */

    /* Returns 0, NOT_OFFERED or another negative errno, the latter two with err filled. */
    int (*run)(struct probe *probe, struct error *err);
};

/* In the order in which they must run, then one with no name. The first deploys the probe. */
extern const struct check conformance_checks[];
