#include "kube/owner.h"

static const struct {
    const char *resource;
    const char *namespace_setting, *name_setting;
} owners[] = {
    [OWNER_ANCHOR] = {"configmaps", "functionNamespace", "anchor"},
    [OWNER_ROUTER_SERVICE] = {"services", "namespace", "routerService"},
};

struct client_call *owner_fetch(struct kube *kube, const json_t *settings, enum owner owner,
                                client_done_fn *done, void *arg)
{
    const char *namespace = json_text_at(settings, owners[owner].namespace_setting, "");
    const char *name = json_text_at(settings, owners[owner].name_setting, "");
    AUTO_FREE char *path =
        xasprintf("/api/v1/namespaces/%s/%s/%s", namespace, owners[owner].resource, name);
    return kube_send(kube, &(struct client_request){.path = path}, done, arg);
}

/* As the controller, since `kubectl drain` refuses a node that has a pod without one. */
json_t *owner_references(const json_t *object)
{
    return json_pack("[{ss ss ss ss sb}]", "apiVersion", json_text_at(object, "apiVersion", ""),
                     "kind", json_text_at(object, "kind", ""), "name",
                     json_text_at(object, "metadata.name", ""), "uid",
                     json_text_at(object, "metadata.uid", ""), "controller", true);
}
