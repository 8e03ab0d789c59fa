/* pool.h: the generic containers of one runtime, network and set of links. It sizes itself to
 * recent demand, and refills a moment after each take, so as not to compete with the call that
 * caused it. */
#pragma once

#include "executor/local/local.h"

struct pool;

/* Shared and counted: a pool that no program holds is gone. links may be NULL. */
struct pool *pool_hold(struct driver *driver, json_t *runtime, const char *network, json_t *links);
void pool_release(struct pool *pool);

/* Always gives a container: a generic one, else one that is booting, else a new one. */
struct container *pool_take(struct pool *pool);

/* From a container that was made for the pool, and has not been taken. */
void pool_on_booting(struct pool *pool, struct container *container);
void pool_on_generic(struct pool *pool, struct container *container);
void pool_on_lost(struct pool *pool, struct container *container, const char *reason);

/* From any container that could not boot. */
void pool_distrust_launcher(struct pool *pool);

/* Replaces its containers with ones that trust the driver's present keys. */
void pool_renew(struct pool *pool);

/* Ends one generic container. False if there is none. */
bool pool_shrink(struct pool *pool);

void pool_describe(const struct pool *pool, json_t *pools, json_t *notices);
