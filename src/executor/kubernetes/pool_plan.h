/* pool_plan.h: what a pool of pods is called, and how many it makes beside its Deployment. Pure. */
#pragma once

#include "kube/pod_spec.h"

/* The same for orders whose pods can stand in for one another, and fit for a label's value. The
 * caller frees it. */
char *pool_plan_name(const struct pod_order *order);

struct pool_supply {
    int64_t waiting;   /* containers that want a pod */
    int64_t waited_ms; /* the longest that one has */
    int64_t replicas;  /* that the Deployment has been told to keep */
    int64_t booting;   /* of those, how many are seen to be on their way */
    int64_t extras;    /* on their way beside them */
    bool is_troubled;  /* more pods would fare no better than those */
};

/* How long a Deployment is trusted to replace a pod that was taken. */
enum { POOL_PLAN_TRUST_MS = 1000 };

/* How many more pods to make directly. */
int64_t pool_plan_extras(const struct pool_supply *supply);
