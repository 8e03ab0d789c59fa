/* kube.h: calls to the Kubernetes API. Loop thread only. */
#pragma once

#include "client/client.h"

struct kube;

/* Where a cluster is, and how to be known to it. All but server may be NULL. */
struct kube_access {
    const char *server; /* a URL */
    const char *token;
    const char *token_file; /* read again as it is rotated */
    struct client_tls tls;
};

/* Copies access. */
int kube_open(uv_loop_t *loop, const struct kube_access *access, struct kube **ret,
              struct error *err);

/* With the pod's service account, whose token is read again as it is rotated. -ENOENT outside a
 * pod. */
int kube_open_in_cluster(uv_loop_t *loop, struct kube **ret, struct error *err);

/* For a role: with the file that KUBECONFIG names, if any, so that it also runs outside a pod. */
int kube_open_for_role(uv_loop_t *loop, struct kube **ret, struct error *err);

uv_loop_t *kube_loop(const struct kube *kube);
const char *kube_server(const struct kube *kube);

/* Accepts NULL. Every mirror must have been freed. Cancels every call. */
void kube_free(struct kube *kube);

/* As client_send, and cancelled by client_cancel. A refusal's error is what Kubernetes said. It
 * waits out a 429. Set `standing` on a request that streams, such as a log. */
struct client_call *kube_send(struct kube *kube, const struct client_request *request,
                              client_done_fn *done, void *arg);

/* Whether a call failed in a way that may pass, were it sent again as it is. */
bool kube_may_retry(const struct client_reply *reply);

/* Whether a creation failed because the name is taken. */
bool kube_exists_already(const struct client_reply *reply);

/* Makes the object at path be as given, by server-side apply. */
struct client_call *kube_apply(struct kube *kube, const char *path, const json_t *object,
                               client_done_fn *done, void *arg);
