/* pod_pool.h: the generic pods of one runtime, network, size and set of links, and the containers
 * that wait for one. A Deployment keeps as many as recent demand calls for. When more are wanted at
 * once, or the size is one function's own, extra pods are made beside it. */
#pragma once

#include "executor/kubernetes/pod.h"
#include "executor/pool_size.h"

struct pod_pool {
    struct driver *driver;
    char *name, *network;
    json_t *runtime;
    struct revision image;  /* holds its object, if the pods are one ready-made image's */
    struct pod_order order; /* borrows those, and holds its links and variables */
    bool is_custom;   /* its pods are made to one function's measure, so it has no Deployment */
    bool is_obsolete; /* the Runtime has changed */
    int64_t holders, unheld_at;
    json_t *template; /* NULL if the Runtime cannot have pods */

    struct list booting, generic;
    struct list waiting; /* containers */
    struct pool_size size;
    struct timer *timer;

    int64_t replicas; /* as last written; -1 if the Deployment must be written in any case */
    struct client_call *apply_call, *create_call;
    int64_t sent_replicas, apply_after, create_after;
    char *promised; /* the name of the last extra pod, until it shows */

    /* Each is NULL, or a cause of there being no pods. */
    char *bad_runtime, *apply_refusal, *create_refusal, *deployment_failure, *boot_failure;
    int64_t failure_retry_ms;
};

/* Shared and counted; one that nothing holds lingers a while. With no revision, it is the pool of a
 * function that asks for nothing special. */
struct pod_pool *pod_pool_hold(struct driver *driver, json_t *runtime,
                               const struct revision *revision);
void pod_pool_release(struct pod_pool *pool);

/* What the function's container may use in each of its pods. */
int64_t pod_pool_memory(const struct pod_pool *pool);

/* How many generic pods it should have. */
int64_t pod_pool_target(const struct pod_pool *pool);

/* What keeps the pods that it has from booting, or NULL. */
const char *pod_pool_boot_trouble(const struct pod_pool *pool);

/* A generic pod, for the caller to take at once. Without one, the container joins the line: remove
 * its node to leave. */
struct pod *pod_pool_ask(struct pod_pool *pool, struct container *container);

/* Puts a pod that has changed in the right list of its pool, or in none. */
void pod_pool_place(struct pod *pod);

/* Returns how long to keep the pod, since it is replaced as soon as it is deleted. */
int64_t pod_pool_on_boot_failure(struct pod_pool *pool, const char *cause);

/* For any Runtime; runtime is NULL if it was deleted. */
void pod_pool_note_runtime(struct pod_pool *pool, const char *namespace, const char *name,
                           json_t *runtime);

/* The image has no user that a restricted pod can run as: later pods get ours. */
void pod_pool_pick_user(struct pod_pool *pool);

/* The keys have changed. */
void pod_pool_renew(struct pod_pool *pool);

void pod_pool_describe(const struct pod_pool *pool, json_t *pools, json_t *problems);
