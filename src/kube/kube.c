#include "kube/kube.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"
#include "kube/kubeconfig.h"

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"
#define LONGEST_TOKEN ((size_t)(64 * KIB))

/* The kubelet replaces a token minutes before it expires. */
#define TOKEN_REREAD_MS (10 * SECOND_MS)

struct kube {
    struct client *client;
    char *server;
    char *token_file; /* or NULL */
    int64_t token_read_at_ms;
};

static int use_token(struct kube *kube, struct slice token, struct error *err)
{
    while (token.length && isspace((unsigned char)token.data[token.length - 1]))
        token.length--;
    if (token.length == 0)
        return error_say(err, -EINVAL, "the token is empty");
    for (size_t i = 0; i < token.length; i++)
        if (!isgraph((unsigned char)token.data[i]))
            return error_say(err, -EINVAL, "the token has a space or a control character in it");

    AUTO_FREE char *bearer = xasprintf("Bearer %.*s", SLICE_ARGS(token));
    client_set_header(kube->client, "Authorization", bearer);
    return 0;
}

static int read_token(struct kube *kube, struct error *err)
{
    AUTO_BUFFER struct buffer token = {0};
    kube->token_read_at_ms = clock_now_ms();
    int r = fs_read_file(AT_FDCWD, kube->token_file, LONGEST_TOKEN, &token, err);
    return r < 0 ? r : use_token(kube, buffer_slice(&token), err);
}

int kube_open(uv_loop_t *loop, const struct kube_access *access, struct kube **ret,
              struct error *err)
{
    struct slice server = slice_of(access->server);
    if (!slice_starts_with(server, SLICE("https://")) &&
        !slice_starts_with(server, SLICE("http://")))
        return error_say(err, -EINVAL, "the server must be a URL such as https://HOST:6443");

    struct kube *kube = xcalloc(1, sizeof *kube);
    kube->client = client_new(loop, access->server, NULL);
    client_set_tls(kube->client, &access->tls);
    /* Kubernetes also takes from this the name of whoever last wrote a field. */
    client_set_header(kube->client, "User-Agent", "kaon/" KAON_VERSION);
    kube->server = xstrdup(access->server);
    replace_string(&kube->token_file, access->token_file);

    int r = 0;
    if (access->token_file)
        r = read_token(kube, err);
    else if (access->token)
        r = use_token(kube, slice_of(access->token), err);
    if (r < 0) {
        kube_free(kube);
        return r;
    }
    *ret = kube;
    return 0;
}

int kube_open_in_cluster(uv_loop_t *loop, struct kube **ret, struct error *err)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return error_say(err, -ENOENT, "this is not a pod: KUBERNETES_SERVICE_HOST is not set");

    AUTO_FREE char *server = strchr(host, ':') ? xasprintf("https://[%s]:%s", host, port)
                                               : xasprintf("https://%s:%s", host, port);
    struct kube_access access = {
        .server = server,
        .token_file = ACCOUNT_FOLDER "/token",
        .tls.ca = ACCOUNT_FOLDER "/ca.crt",
    };
    if (kube_open(loop, &access, ret, err) < 0)
        return error_wrap(err, -EACCES, "use the pod's service account");
    client_go_direct((*ret)->client);
    return 0;
}

int kube_open_for_role(uv_loop_t *loop, struct kube **ret, struct error *err)
{
    const char *path = getenv("KUBECONFIG");
    if (path && *path)
        return kubeconfig_open_file(loop, path, ret, err);
    return kube_open_in_cluster(loop, ret, err);
}

uv_loop_t *kube_loop(const struct kube *kube)
{
    return client_loop(kube->client);
}

const char *kube_server(const struct kube *kube)
{
    return kube->server;
}

void kube_free(struct kube *kube)
{
    if (!kube)
        return;
    client_free(kube->client);
    free(kube->server);
    free(kube->token_file);
    free(kube);
}

struct client_call *kube_send(struct kube *kube, const struct client_request *request,
                              client_done_fn *done, void *arg)
{
    struct error err;
    bool stale = kube->token_file && clock_now_ms() - kube->token_read_at_ms >= TOKEN_REREAD_MS;
    if (stale && read_token(kube, &err) < 0)
        log_warning("keeping the last token for Kubernetes: %s", err.message);

    struct client_request adapted = *request;
    adapted.patient = adapted.lenient = true;
    return client_send(kube->client, &adapted, done, arg);
}

bool kube_exists_already(const struct client_reply *reply)
{
    return text_equal(json_text_at(reply->json, "reason", NULL), "AlreadyExists");
}

bool kube_may_retry(const struct client_reply *reply)
{
    /* A creation also gets 409 when it loses a race to be counted in a ResourceQuota. */
    if (reply->status == 409)
        return !kube_exists_already(reply);
    return reply->result < 0 &&
           (reply->status < 400 || reply->status == 429 || reply->status >= 500);
}

struct client_call *kube_apply(struct kube *kube, const char *path, const json_t *object,
                               client_done_fn *done, void *arg)
{
    AUTO_BUFFER struct buffer target = {0};
    buffer_append(&target, slice_of(path));
    client_add_parameter(&target, "fieldManager", "kaon");
    client_add_parameter(&target, "force", "true");
    struct client_request request = {
        .method = "PATCH",
        .path = buffer_string(&target),
        .json = object,
        .content_type = "application/apply-patch+yaml",
    };
    return kube_send(kube, &request, done, arg);
}
