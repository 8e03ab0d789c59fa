/* image_pod.h: turns the pod of a function into that of a ready-made image. Pure. */
#pragma once

#include "kube/pod_spec.h"

/* For pod_spec_make. spec is that of any function's pod, with the image in place of a runtime's. */
void image_pod_reshape(const struct pod_order *order, json_t *spec);

/* Whether a container's status says that it was refused for having no user, or root, or a name. */
bool image_pod_lacks_user(const json_t *status);
