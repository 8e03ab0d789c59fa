/* runner.h: the driver that runs each step as a Kubernetes Job. */
#pragma once

#include "base/map.h"
#include "builder/driver.h"
#include "kube/mirror.h"

/* On a Job and on its pod. */
#define LABEL_JOB "kaon/job"
#define LABEL_FENCE "kaon/builder" /* the fencing number of the builder that made it */

struct runner {
    const struct role *role;
    struct client *client;
    struct kube *kube;
    const char *namespace; /* of the Jobs */
    char *jobs_path;

    int64_t fence;
    struct mirror *pods;
    struct map venues; /* by name, until their Jobs have been deleted */
    struct timer *sweep;
};
