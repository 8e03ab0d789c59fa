#include "kube/kubeconfig.h"

#include <libgen.h>

#include "base/encoding.h"
#include "base/fs.h"
#include "base/text.h"
#include "model/yaml.h"

#define LONGEST_FILE ((size_t)(4 * MIB))

/* The body of the entry so named in a list such as "clusters", under a member such as "cluster". */
static const json_t *find_entry(const json_t *config, const char *member, const json_t *name)
{
    AUTO_FREE char *list = xasprintf("%ss", member);
    size_t i;
    json_t *entry;
    json_array_foreach(json_object_get(config, list), i, entry)
        if (json_equal(json_object_get(entry, "name"), name))
            return json_object_get(entry, member);
    return NULL;
}

/* Leaves *ret alone if there is no such key. folder is NULL where files may not be named. */
static int read_path(const json_t *entry, const char *key, const char *folder, char **ret,
                     struct error *err)
{
    const char *path = json_text_at(entry, key, "");
    if (!*path)
        return 0;
    if (!folder)
        return error_say(err, -EINVAL,
                         "%s names a file; `kubectl config view --minify --flatten` writes a "
                         "kubeconfig that needs none",
                         key);
    *ret = path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
    return 0;
}

/* From KEY-data, or else the path in KEY. */
static int read_pem(const json_t *entry, const char *key, const char *folder, char **ret,
                    struct error *err)
{
    AUTO_FREE char *data_key = xasprintf("%s-data", key);
    const char *data = json_text_at(entry, data_key, "");
    if (!*data)
        return read_path(entry, key, folder, ret, err);

    AUTO_BUFFER struct buffer pem = {0};
    if (base64_decode(slice_of(data), &pem) < 0 || !strstr(buffer_string(&pem), "-----BEGIN "))
        return error_say(err, -EINVAL, "%s is not PEM in base64", data_key);
    *ret = buffer_take(&pem);
    return 0;
}

static int refuse_unsupported(const json_t *cluster, const json_t *user, struct error *err)
{
    static const char *const ways[] = {"exec", "auth-provider", "username", "as"};
    for (size_t i = 0; i < ARRAY_LEN(ways); i++)
        if (json_object_get(user, ways[i]))
            return error_say(err, -ENOTSUP,
                             "a user with `%s` is not supported: use a token or a certificate",
                             ways[i]);
    if (json_bool_at(cluster, "insecure-skip-tls-verify", false))
        return error_say(err, -ENOTSUP,
                         "insecure-skip-tls-verify is not supported: give the cluster's authority");
    return 0;
}

static int open_context(uv_loop_t *loop, const json_t *cluster, const json_t *user,
                        const char *folder, struct kube **ret, struct error *err)
{
    AUTO_FREE char *ca = NULL;
    AUTO_FREE char *certificate = NULL;
    AUTO_FREE char *key = NULL;
    AUTO_FREE char *token_file = NULL;
    int r = refuse_unsupported(cluster, user, err);
    if (r == 0)
        r = read_pem(cluster, "certificate-authority", folder, &ca, err);
    if (r == 0)
        r = read_pem(user, "client-certificate", folder, &certificate, err);
    if (r == 0)
        r = read_pem(user, "client-key", folder, &key, err);
    if (r == 0)
        r = read_path(user, "tokenFile", folder, &token_file, err);
    if (r < 0)
        return r;

    struct kube_access access = {
        .server = json_text_at(cluster, "server", ""),
        .token = json_text_at(user, "token", NULL),
        .token_file = token_file,
        .tls = {.ca = ca, .certificate = certificate, .key = key},
    };
    return kube_open(loop, &access, ret, err);
}

static int open_config(uv_loop_t *loop, struct slice text, const char *folder, struct kube **ret,
                       struct error *err)
{
    AUTO_YAML struct yaml_file file = {0};
    int r = yaml_read("kubeconfig", text, &file, err);
    if (r < 0)
        return r;

    const json_t *config = file.count ? file.documents[0].value : NULL;
    const json_t *context = find_entry(config, "context", json_at(config, "current-context"));
    if (!context)
        return error_say(err, -EINVAL, "kubeconfig: current-context names no context");
    const json_t *cluster = find_entry(config, "cluster", json_at(context, "cluster"));
    if (!cluster)
        return error_say(err, -EINVAL, "kubeconfig: the current context names no cluster");

    const json_t *user = find_entry(config, "user", json_at(context, "user"));
    r = open_context(loop, cluster, user, folder, ret, err);
    return r < 0 ? error_wrap(err, r, "kubeconfig") : 0;
}

int kubeconfig_open_file(uv_loop_t *loop, const char *path, struct kube **ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, LONGEST_FILE, &text, err);
    if (r < 0)
        return r;
    AUTO_FREE char *copy = xstrdup(path);
    return open_config(loop, buffer_slice(&text), dirname(copy), ret, err);
}

int kubeconfig_open_text(uv_loop_t *loop, struct slice text, struct kube **ret, struct error *err)
{
    return open_config(loop, text, NULL, ret, err);
}
