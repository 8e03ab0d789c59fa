/* container.h: the parts of a Kubernetes container that both platforms let a function have. Each
 * call adds to the draft of a Function, in place of what an earlier one said of the same thing. */
#pragma once

#include "compat/draft.h"

/* Reads env and envFrom below holder into the map at path, such as "spec.env". */
void container_read_variables(struct field *holder, struct draft *function, const char *path);

/* Reads {limits, requests} into spec.memory and spec.cpu. */
void container_read_resources(struct field *resources, struct draft *function);

/* Reads both of those, and the Secrets and ConfigMaps among the pod's volumes that it mounts, which
 * become spec.secrets, spec.configs and spec.links. */
void container_read(struct field *container, struct field *pod, struct draft *function);

/* The same for the first container of a pod's spec. */
void container_read_pod(struct field *pod, struct draft *function);

/* Mounts the Secret or Config that the field names. mount_path, unless it is NULL, leads to it. */
void container_mount(struct field *name, enum kind_id kind, const char *mount_path,
                     struct draft *function);
