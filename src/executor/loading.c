#include "executor/loading.h"

#include "base/clock.h"
#include "base/units.h"
#include "model/caller.h"

/* Left to themselves, numeric libraries start a thread for each of the machine's CPUs: that spends
 * the function's share of them on waiting, and leaves a template that cannot fork. */
static json_t *default_variables(const struct revision *revision)
{
    AUTO_JSON json_t *threads = json_sprintf("%d", (int)MAX(revision->millicores / 1000, 1));
    return json_pack("{sO sO sO}", "OPENBLAS_NUM_THREADS", threads, "OMP_NUM_THREADS", threads,
                     "MKL_NUM_THREADS", threads);
}

json_t *loading_message(const struct role *role, const struct revision *revision,
                        const struct container_order *order)
{
    json_t *function = json_pack(
        "{ss ss sI ss sI sI}", "name", revision->function, "namespace", revision->namespace,
        "revision", (json_int_t)revision->number, "runtime", revision->runtime, "memory",
        (json_int_t)revision->memory, "cpus", (json_int_t)(revision->millicores + 999) / 1000);

    json_object_set_new(function, "uid", json_string(revision->function_uid));
    json_object_set_new(function, "timeout", json_integer(revision->timeout_ms));

    json_t *message = json_pack("{ss so}", "type", "specialize", "function", function);
    json_object_set_new(message, "functionUid", json_string(revision->function_uid));
    json_object_set_new(message, "digest", json_string(revision->digest));
    json_object_set_new(message, "handler", json_string(revision->handler));
    json_object_set_new(message, "style", json_string(revision->style));
    json_object_set(message, "env", (json_t *)revision->env);
    json_object_set(message, "signatures", (json_t *)revision->signatures);
    if (revision->layer)
        json_object_set_new(
            message, "layer",
            json_pack("{ss ss}", "digest", revision->layer, "folder", revision->layer_folder));
    if (revision->libraries)
        json_object_set_new(message, "librariesDigest", json_string(revision->libraries));

    AUTO_FREE char *token = caller_token(role->role_token, revision);
    json_object_set_new(message, "call", json_pack("{ss}", "token", token));
    json_object_set_new(message, "defaultEnv", default_variables(revision));
    json_object_set_new(message, "concurrency", json_integer(order->concurrency));
    json_object_set_new(message, "loadTimeout", json_integer(revision->load_timeout_ms));
    json_object_set_new(message, "template", json_boolean(order->as_template));
    json_object_set(message, "files", order->files);
    return message;
}

void loading_end_phase(struct container_phases *phases, const char *name, int64_t *began_us)
{
    int64_t now = clock_now_us();
    if (phases->count < CONTAINER_MAX_PHASES) {
        phases->items[phases->count].name = name;
        phases->items[phases->count++].us = now - *began_us;
    }
    *began_us = now;
}

char *loading_timeout_reason(const struct revision *revision)
{
    return xasprintf("the code did not load within its loadTimeout of %s",
                     duration_format(revision->load_timeout_ms).text);
}
