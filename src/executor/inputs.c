#include "executor/inputs.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/text.h"
#include "executor/workload.h"

enum { RETRY_MS = 200 };

struct input {
    struct executor *executor;
    bool is_secret;
    char *namespace, *name;
    char *folder;  /* "secrets/NAMESPACE/NAME": its key, and its place in a container */
    char *version; /* NULL if it does not exist */
    json_t *files; /* NULL until fetched */
    char *failure; /* why it cannot be fetched */
    struct client_call *fetch;
    struct timer *retry;
    struct list subscriptions;
};

struct subscription {
    struct list_node of_input, of_workload;
    struct input *input;
    struct workload *workload;
};

static void fetch(void *arg);

static struct input *find_or_add(struct executor *executor, bool is_secret, const char *namespace,
                                 const char *name)
{
    AUTO_FREE char *folder =
        xasprintf("%s/%s/%s", is_secret ? "secrets" : "configs", namespace, name);
    struct input *input = map_get(&executor->inputs, slice_of(folder));
    if (input)
        return input;

    input = xmalloc(sizeof *input);
    *input = (struct input){
        .executor = executor,
        .is_secret = is_secret,
        .namespace = xstrdup(namespace),
        .name = xstrdup(name),
        .folder = take_ptr(&folder),
        .retry = timer_new(executor->role->loop, fetch, input),
    };
    map_put(&executor->inputs, slice_of(input->folder), input);
    return input;
}

static void forget_values(struct input *input)
{
    client_cancel(take_ptr(&input->fetch));
    timer_stop(input->retry);
    json_decref(take_ptr(&input->files));
    replace_string(&input->failure, NULL);
}

static void free_if_unused(struct input *input)
{
    if (input->subscriptions.length)
        return;
    forget_values(input);
    if (input->version)
        return;
    map_remove(&input->executor->inputs, slice_of(input->folder));
    timer_free(input->retry);
    free(input->namespace);
    free(input->name);
    free(input->folder);
    free(input);
}

static void set_version(struct input *input, const char *version)
{
    if (!text_equal(input->version, version)) {
        replace_string(&input->version, version);
        forget_values(input);
        LIST_FOR_EACH(subscription, &input->subscriptions, struct subscription, of_input)
            workload_touch_recipe(subscription->workload);
    }
    free_if_unused(input);
}

void inputs_put(struct executor *executor, const json_t *object)
{
    bool is_secret = text_equal(json_text_at(object, "kind", ""), "Secret");
    AUTO_FREE char *version = xasprintf("%s/%" PRId64, json_text_at(object, "metadata.uid", ""),
                                        json_int_at(object, "metadata.generation", 0));
    set_version(find_or_add(executor, is_secret, json_text_at(object, "metadata.namespace", ""),
                            json_text_at(object, "metadata.name", "")),
                version);
}

void inputs_remove(struct executor *executor, const char *kind, const char *namespace,
                   const char *name)
{
    set_version(find_or_add(executor, text_equal(kind, "Secret"), namespace, name), NULL);
}

static void subscribe_to(struct workload *workload, bool is_secret, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct subscription *subscription = xcalloc(1, sizeof *subscription);
        subscription->workload = workload;
        subscription->input =
            find_or_add(workload->executor, is_secret, workload->revision.namespace,
                        json_string_value(json_array_get(names, i)));
        list_append(&subscription->input->subscriptions, &subscription->of_input);
        list_append(&workload->recipe.subscriptions, &subscription->of_workload);
    }
}

void inputs_subscribe(struct workload *workload)
{
    subscribe_to(workload, true, workload->revision.secrets);
    subscribe_to(workload, false, workload->revision.configs);
}

void inputs_unsubscribe(struct workload *workload)
{
    LIST_FOR_EACH(subscription, &workload->recipe.subscriptions, struct subscription, of_workload) {
        list_remove(&subscription->of_input);
        list_remove(&subscription->of_workload);
        free_if_unused(subscription->input);
        free(subscription);
    }
}

void inputs_append_versions(const struct workload *workload, struct buffer *out)
{
    LIST_FOR_EACH(subscription, &workload->recipe.subscriptions, struct subscription, of_workload) {
        const char *version = subscription->input->version;
        buffer_printf(out, " %s", version ? version : "missing");
    }
}

static void add_files(struct input *input, json_t *values, bool is_base64)
{
    const char *key;
    json_t *value;
    json_object_foreach(values, key, value) {
        struct slice text = {json_string_value(value), json_string_length(value)};
        AUTO_FREE char *encoded = is_base64 ? NULL : base64_encode(text);
        AUTO_FREE char *path = xasprintf("%s/%s", input->folder, key);
        json_object_set_new(input->files, path,
                            encoded ? json_string(encoded) : json_incref(value));
    }
}

static void on_fetched(const struct client_reply *reply, void *arg)
{
    struct input *input = arg;
    input->fetch = NULL;
    if (reply->result == 0) {
        input->files = json_object();
        add_files(input, json_at(reply->json, "spec.data"), false);
        add_files(input, json_at(reply->json, "spec.binaryData"), true);
    } else if (reply->status == 500) {
        input->failure = xstrdup(reply->error.message);
    } else {
        /* The controller is away, or the watch is about to say that the input has gone. */
        timer_start(input->retry, RETRY_MS);
        return;
    }
    LIST_FOR_EACH(subscription, &input->subscriptions, struct subscription, of_input)
        workload_touch(subscription->workload);
}

static void fetch(void *arg)
{
    struct input *input = arg;
    AUTO_FREE char *path =
        input->is_secret
            ? xasprintf("/v1/namespaces/%s/secrets/%s/data", input->namespace, input->name)
            : xasprintf("/v1/namespaces/%s/configs/%s", input->namespace, input->name);
    struct client_request request = {.path = path, .urgent = true};
    input->fetch = client_send(input->executor->client, &request, on_fetched, input);
}

static int check(struct input *input, struct error *err)
{
    const char *kind = input->is_secret ? "secret" : "config";
    if (!input->version)
        return error_say(err, -ENOENT,
                         "the %s \"%s\" does not exist; make it with `kaon %s set %s KEY=VALUE`",
                         kind, input->name, kind, input->name);
    if (input->failure) {
        AUTO_FREE char *failure = take_ptr(&input->failure); /* The next start asks again. */
        return error_say(err, -EIO, "the %s \"%s\" cannot be read: %s", kind, input->name, failure);
    }
    if (!input->files && !input->fetch && !timer_is_running(input->retry))
        fetch(input);
    return 0;
}

int inputs_collect(const struct workload *workload, json_t **ret_files, struct error *err)
{
    AUTO_JSON json_t *files = json_object();
    bool is_complete = true;
    LIST_FOR_EACH(subscription, &workload->recipe.subscriptions, struct subscription, of_workload) {
        int r = check(subscription->input, err);
        if (r < 0)
            return r;
        is_complete &= json_object_update(files, subscription->input->files) == 0;
    }
    if (!is_complete)
        return error_say(err, -EAGAIN, "waiting for secrets and configs");
    *ret_files = take_ptr(&files);
    return 0;
}
