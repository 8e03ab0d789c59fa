/* job_spec.h: the Job of one step, as a Kubernetes object. Pure. */
#pragma once

#include "builder/driver.h"

struct job_order {
    const struct role *role;
    const struct step_order *step;
    const json_t *passed; /* the paths of its luggage */
    const char *id;       /* makes its name unique */
    int64_t fence;
};

/* The caller owns *ret, which has no owner yet. Fails as pod_spec_make does. */
int job_spec_make(const struct job_order *order, json_t **ret, struct error *err);
