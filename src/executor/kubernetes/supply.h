/* supply.h: what a pool asks of Kubernetes. Each call makes at most one request, and sets the
 * pool's timer for when there may be more to do. */
#pragma once

#include "executor/kubernetes/pod_pool.h"

/* Writes its Deployment, if that is not as it should be. */
void supply_resize(struct pod_pool *pool);

/* After a take: so that a burst makes one write, which does not compete with its calls. */
void supply_delay_resize(struct pod_pool *pool);

/* deployment is NULL once it has gone. */
void supply_on_deployment(struct pod_pool *pool, const json_t *deployment);

/* Creates pods for the containers that the Deployment will not serve, and removes any left over. */
void supply_extras(struct pod_pool *pool);
