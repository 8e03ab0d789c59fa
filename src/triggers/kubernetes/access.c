#include "triggers/kubernetes/access.h"

#include "kube/kubeconfig.h"

static const char *value_of(const json_t *secret, const char *key)
{
    return json_string_value(json_object_get(secret, key));
}

static int open_server(uv_loop_t *loop, const json_t *secret, struct kube **ret, struct error *err)
{
    /* The client would take anything else for the path of one of our files. */
    static const char *const pems[] = {"ca.crt", "tls.crt", "tls.key"};
    for (size_t i = 0; i < ARRAY_LEN(pems); i++) {
        const char *pem = value_of(secret, pems[i]);
        if (pem && !strstr(pem, "-----BEGIN "))
            return error_say(err, -EINVAL, "%s is not PEM", pems[i]);
    }

    struct kube_access access = {
        .server = value_of(secret, "server"),
        .token = value_of(secret, "token"),
        .tls.ca = value_of(secret, "ca.crt"),
        .tls.certificate = value_of(secret, "tls.crt"),
        .tls.key = value_of(secret, "tls.key"),
    };
    if (!access.server)
        return error_say(err, -EINVAL, "it has neither the key kubeconfig nor server");
    return kube_open(loop, &access, ret, err);
}

int access_open(uv_loop_t *loop, const json_t *secret, struct kube **ret, struct error *err)
{
    if (!secret) {
        int r = kube_open_in_cluster(loop, ret, err);
        if (r == -ENOENT)
            return error_say(err, r, "outside a cluster it needs a secret with a kubeconfig");
        return r;
    }
    const char *kubeconfig = value_of(secret, "kubeconfig");
    int r = kubeconfig ? kubeconfig_open_text(loop, slice_of(kubeconfig), ret, err)
                       : open_server(loop, secret, ret, err);
    return r < 0 ? error_wrap(err, r, "its secret") : 0;
}
