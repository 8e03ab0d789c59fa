/* deployments.h: the Deployments that Kubernetes shows. Each is its pool's to write; those that no
 * pool has are deleted here. */
#pragma once

#include "executor/kubernetes/kubernetes.h"

struct deployments;

struct deployments *deployments_start(struct driver *driver, const char *selector);

/* NULL if there is none of that name. */
const json_t *deployments_find(const struct deployments *deployments, const char *name);

/* Whether deleting it, or any of its pods, could end a pod that a function has. */
bool deployments_hold_a_function(const struct driver *driver, const char *name);

/* Soon deletes the Deployments and the extra pods that no pool has. */
void deployments_sweep_soon(struct deployments *deployments);

void deployments_describe(const struct deployments *deployments, json_t *problems);
