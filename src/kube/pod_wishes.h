/* pod_wishes.h: what a Runtime's spec.pod may ask for. Pure. */
#pragma once

#include "kube/pod_spec.h"

/* -EINVAL if it is misshapen, or would undo the pod's isolation. */
int pod_wishes_check(const struct pod_order *order, struct error *err);
