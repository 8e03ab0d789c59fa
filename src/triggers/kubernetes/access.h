/* access.h: which cluster a trigger watches, and as whom. */
#pragma once

#include "kube/kube.h"

/* secret has the text of each key of the trigger's Secret. With NULL it is the pod's own cluster,
 * and only then is the pod's token used. */
int access_open(uv_loop_t *loop, const json_t *secret, struct kube **ret, struct error *err);
