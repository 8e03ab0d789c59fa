/* owner.h: the objects of the chart that own what our roles make, so that Kubernetes removes it
 * with the release. An owner must be in the namespace of what it owns, so there are two. */
#pragma once

#include "kube/kube.h"

enum owner {
    OWNER_ANCHOR,         /* a ConfigMap in the functions' namespace */
    OWNER_ROUTER_SERVICE, /* in the release's */
};

/* As kube_send. settings is the setting `kubernetes`. */
struct client_call *owner_fetch(struct kube *kube, const json_t *settings, enum owner owner,
                                client_done_fn *done, void *arg);

/* The metadata.ownerReferences that name the fetched object. The caller owns the result. */
json_t *owner_references(const json_t *object);
