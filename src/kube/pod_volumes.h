/* pod_volumes.h: the volumes that Kaon gives a pod, and which container may use each. Pure. */
#pragma once

#include "kube/pod_spec.h"

enum container_kind { FURNISH, GATE, FUNCTION, CONTAINER_KINDS };
enum access { HIDDEN, READS, WRITES };

struct pod_volume {
    const char *name, *path;
    bool in_memory;
    enum access access[CONTAINER_KINDS];
};

/* A table that ends with a NULL name. */
const struct pod_volume *pod_volumes_of(const struct pod_order *order);

/* The root is the image's, so each of the order's links is its target's volume mounted once more.
 * -EINVAL if one cannot be. */
int pod_volumes_check_links(const struct pod_order *order, struct error *err);

/* Appends to a container's volumeMounts. The links must have been checked. */
void pod_volumes_mount_links(const struct pod_order *order, json_t *mounts);
