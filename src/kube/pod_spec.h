/* pod_spec.h: the pods that run users' code, as Kubernetes objects. Pure. */
#pragma once

#include "base/json.h"
#include "model/revision.h"
#include "model/role.h"

/* On everything that we make. */
#define KUBE_LABEL_RELEASE "kaon/release"
#define KUBE_LABEL_PART "kaon/part" /* function, build or ingress */
/* On every pod, from its birth, for NetworkPolicies to select. */
#define KUBE_LABEL_NETWORK "kaon/network"
#define KUBE_LABEL_RUNTIME "kaon/runtime"

#define KUBE_CONTAINER_GATE "gate"
#define KUBE_CONTAINER_FUNCTION "function"
#define KUBE_CONTAINER_SIDECAR "sidecar"

#define KUBE_VOLUME(name) "kaon-" name

enum pod_purpose { POD_FOR_FUNCTION, POD_FOR_BUILD };

struct pod_order {
    enum pod_purpose purpose;
    const struct role *role;
    const json_t *runtime; /* the object */
    const json_t *keys;    /* whose signatures are good; NULL for a build */
    int64_t memory;        /* the least that the function's container must be allowed; or 0 */
    int64_t millicores;    /* likewise */
    const char *network;   /* none, private or host; NULL for the settings' default */
    json_t *more_setup;    /* members to add to KAON_SETUP, or NULL */
    json_t *links;         /* from links_of_container */
    json_t *variables;     /* a function's own, for a sidecar; or NULL */

    const struct revision *image; /* the revision, if it is a ready-made image */
    bool picks_user;              /* in place of that image's own, which will not do */
};

/* The Runtime's spec.pod and spec.run.sidecar, as far as they apply; or NULL. */
static inline const json_t *pod_order_wishes(const struct pod_order *order)
{
    return json_at(order->runtime, "spec.pod");
}

static inline const json_t *pod_order_sidecar(const struct pod_order *order)
{
    return order->purpose == POD_FOR_BUILD ? NULL : json_at(order->runtime, "spec.run.sidecar");
}

/* What the function's container is allowed. */
struct pod_limits {
    int64_t memory;
    int64_t millicores; /* 0 for no limit */
};

/* The Runtime's own, raised to what the order asks for. */
struct pod_limits pod_spec_limits(const struct pod_order *order);

/* A pod template, {metadata, spec}, which the caller owns. Whatever the Runtime's spec.pod says, it
 * is non-root and has no service-account token. -EINVAL if the Runtime names no image, or asks for
 * what would undo that. */
int pod_spec_make(const struct pod_order *order, json_t **ret, struct error *err);

/* A list of strings, or NULL, as a container's command or args; and a map of them as its env.
 * Kubernetes will leave the text as it is. The caller owns both. */
json_t *pod_spec_words(const json_t *words);
json_t *pod_spec_variables(json_t *values);

/* Lets the containers in a pod's spec listen on ports below 1024. */
void pod_spec_allow_low_ports(json_t *spec);

/* Why a pod is not getting on, for people: an image that cannot be pulled, no node that fits, a
 * container that keeps ending. NULL if nothing is wrong yet. The caller frees it. */
char *pod_trouble(const json_t *pod);
