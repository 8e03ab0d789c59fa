/* sidecar_pod.h: adds a Runtime's run.sidecar to the pod of a function. Pure. */
#pragma once

#include "kube/pod_spec.h"

/* For pod_spec_make. spec is that of any function's pod. */
void sidecar_pod_reshape(const struct pod_order *order, json_t *spec);
