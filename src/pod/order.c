#include "pod/order.h"

#include "base/clock.h"
#include "base/digest.h"
#include "model/pod_setup.h"

static bool is_private_path(const char *path)
{
    AUTO_FREE char *whole = xasprintf("/%s/", path);
    return !strstr(whole, "/../") && (slice_starts_with(slice_of(whole), SLICE(POD_SECRETS "/")) ||
                                      slice_starts_with(slice_of(whole), SLICE(POD_CONFIGS "/")));
}

int order_check(const json_t *order, struct error *err)
{
    if (!digest_is_valid(json_text_at(order, "digest", "")))
        return error_say(err, -EINVAL, "the order names no digest of its code");
    if (json_at(order, "layer") && !digest_is_valid(json_text_at(order, "layer.digest", "")))
        return error_say(err, -EINVAL, "the order names no digest of its dependencies");
    if (json_at(order, "librariesDigest") &&
        !digest_is_valid(json_text_at(order, "librariesDigest", "")))
        return error_say(err, -EINVAL, "the order names no digest of its libraries");
    return order_check_terms(order, err);
}

int order_check_terms(const json_t *order, struct error *err)
{
    if (!*json_text_at(order, "pass", ""))
        return error_say(err, -EINVAL, "the order has no pass for calls");
    if (json_int_at(order, "concurrency", 0) < 1)
        return error_say(err, -EINVAL, "the order's concurrency must be at least 1");

    const char *path;
    json_t *contents;
    json_object_foreach(json_at(order, "files"), path, contents)
        if (!is_private_path(path))
            return error_say(err, -EINVAL, "/%s is neither a secret nor a config", path);
    return 0;
}

struct calls_terms order_terms(const json_t *order)
{
    return (struct calls_terms){
        .pass = json_text_at(order, "pass", ""),
        .concurrency = json_int_at(order, "concurrency", 1),
        .timeout_ms = json_int_at(order, "timeout", HOUR_MS),
    };
}

json_t *order_for_agent(const json_t *order, const char *root, const char *call_socket)
{
    static const char *const passed_on[] = {
        "type",        "function", "functionUid", "digest",         "layer",
        "handler",     "style",    "env",         "signatures",     "defaultEnv",
        "concurrency", "template", "loadTimeout", "librariesDigest"};
    json_t *message = json_pack("{ss s{ss ss}}", "root", root, "call", "socket", call_socket,
                                "token", json_text_at(order, "call.token", ""));
    for (size_t i = 0; i < ARRAY_LEN(passed_on); i++)
        json_object_set(message, passed_on[i], json_object_get(order, passed_on[i]));
    json_object_set_new(message, "sharedNetwork", json_true());

    const char *layer_folder = json_text_at(order, "layer.folder", NULL);
    if (layer_folder)
        json_object_set_new(message, "dependencies", json_sprintf("%s/%s", root, layer_folder));
    if (json_at(order, "librariesDigest")) {
        AUTO_FREE char *folder = pod_path(POD_LIBRARIES);
        json_object_set_new(message, "libraries",
                            json_sprintf("%s/%s", folder, json_text_at(order, "style", "")));
    }

    /* Processes are counted for each user, and every pod of a node has the same. */
    json_int_t memory = json_int_at(order, "rlimits.memory", 0);
    json_object_set_new(message, "rlimits", json_pack("{sI}", "memory", memory));
    return message;
}
