/* pod_log.h: follows what Kubernetes has of a ready-made image's or a sidecar's output, and ships
 * it. */
#pragma once

#include "executor/kubernetes/tenant.h"

struct pod_log;

/* For a pod that has a tenant, which it may outlast. mark is the one that the gate kept for an
 * earlier executor, or NULL. */
struct pod_log *pod_log_new(struct pod *pod, const char *mark);

/* Why it cannot be read, or NULL. Accepts NULL. */
const char *pod_log_trouble(const struct pod_log *log);

/* Accepts NULL. */
void pod_log_free(struct pod_log *log);
