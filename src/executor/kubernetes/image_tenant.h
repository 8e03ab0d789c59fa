/* image_tenant.h: what only Kubernetes can tell the tenant of a ready-made image's pod: that the
 * image cannot start, that it has started, and how it ended. */
#pragma once

#include "executor/kubernetes/tenant.h"

enum {
    IMAGE_STOP_TIMEOUT_MS = 10000, /* for Kubernetes to say why one has stopped listening */
    IMAGE_LAST_LOGS_MS = 2000,     /* a pod that has ended is deleted at once, with its log */
};

/* object is the pod, and status that of its function's container. Does not free the container. */
void image_tenant_on_status(struct container *container, const json_t *object,
                            const json_t *status);
