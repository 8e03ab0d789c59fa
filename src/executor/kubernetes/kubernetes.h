/* kubernetes.h: the driver that runs containers as pods. Shared by its parts only.
 *
 *   driver ── pod_pool (one for each runtime, network and size) ── Deployment
 *     │          │ gives a pod to each
 *     │       container (see tenant.h) ── its processes: instance 0 and the forks
 *     │          │ lives in
 *     └──────── pod (one for each that Kubernetes shows) ── control connection ── gate
 *
 * Kubernetes says which pods there are and what keeps them from running. What runs in one is known
 * only from its gate, so a start waits for no call to Kubernetes, and trusts none. */
#pragma once

#include "base/digest.h"
#include "base/map.h"
#include "base/timer.h"
#include "executor/driver.h"
#include "kube/mirror.h"
#include "kube/pod_spec.h"

/* Labels of a generic pod: the pool whose Deployment made it, or that made it beside that. */
#define LABEL_POOL "kaon/pool"
#define LABEL_EXTRA "kaon/extra-for"
/* Of one that has been taken. */
#define LABEL_FUNCTION "kaon/function"
#define LABEL_NAMESPACE "kaon/namespace"
#define LABEL_REVISION "kaon/revision"
/* Stands for the keys that a pod was made to trust. */
#define ANNOTATION_TRUST "kaon/trust"

struct driver {
    struct driver_setup setup;
    uv_loop_t *loop;
    struct kube *kube;
    const char *release;
    char *core_path, *apps_path; /* of the functions' namespace, in those two API groups */

    json_t *keys; /* NULL until the controller has given them */
    struct digest trust;

    json_t *owners; /* the ownerReferences of all that we make; NULL until the anchor is known */
    char *anchor_trouble;
    struct timer *anchor_retry;

    struct mirror *pod_mirror;
    struct map pods;  /* by uid */
    struct map pools; /* by name */
    struct map warm;  /* a Runtime's name to the pool that is kept for it in any case */
    struct map early; /* likewise to the Runtime itself, until pools can be made */
    struct deployments *deployments;
    struct bundle_cache *bundles;

    struct timer *startup; /* NULL once on_ready has been called */
    int64_t opened_at, listed_at;
    void *(*claim)(const struct container_survivor *survivor, void *arg); /* NULL before adopt */
    void *claim_arg;
    bool has_let_go;
};

struct program {
    struct driver *driver;
    int64_t holders;
    json_t *object;
    struct revision revision; /* borrows from object */
    struct pod_pool *pool;
};

struct program *kubernetes_hold_program(struct program *program);
void kubernetes_release_program(struct program *program);

/* "Kubernetes refused to WHAT: ITS REASON", or the like. The pod's name, if given, is left out, so
 * that pods which are refused alike make one problem. The caller frees the result. */
char *kubernetes_explain(const struct client_reply *reply, const char *what, const char *pod_name);

/* Adds text, which may be NULL, unless the list has it or is long already. */
void kubernetes_add_problem(json_t *problems, const char *text);
