/* kube.h: calls to the Kubernetes API. Loop thread only. */
#pragma once

#include "client/client.h"

struct kube;

/* With the pod's service account, whose token is read again as it is rotated. */
int kube_open_in_cluster(uv_loop_t *loop, struct kube **ret, struct error *err);

/* Accepts NULL. Every mirror must have been freed. Cancels every call. */
void kube_free(struct kube *kube);

/* As client_send, and cancelled by client_cancel. A refusal's error is what Kubernetes said. */
struct client_call *kube_send(struct kube *kube, const struct client_request *request,
                              client_done_fn *done, void *arg);

/* Makes the object at path be as given, by server-side apply. */
struct client_call *kube_apply(struct kube *kube, const char *path, const json_t *object,
                               client_done_fn *done, void *arg);
