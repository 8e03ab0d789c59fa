/* What the flags of deploy and update make of a Function. */
#include "base/text.h"
#include "cli/kubeless/commands.h"
#include "model/patch.h"

#define POD "spec.deployment.spec.template.spec"
#define NOT_OUR_PODS "a function's pods are Kaon's to describe"

const struct foreign_flag kubeless_function_flags[] = {
    {{"runtime", "NAME", "Such as python3.7; it runs on the version installed", .letter = 'r'}},
    {{"handler", "MODULE.FUNCTION", "What to call"}},
    {{"from-file", "FILE|URL", "The code: one file, a zip or a compressed tar", .letter = 'f'}},
    {{"dependencies", "FILE|URL", "Such as a requirements.txt", .letter = 'd'}},
    {{"env", "KEY=VALUE,...", "Variables; : serves for = too", .letter = 'e'}, .splits = true},
    {{"label", "KEY=VALUE,...", "Labels, likewise", .letter = 'l'}, .splits = true},
    {{"secrets", "NAME,...", "Secrets, whose keys become the files /NAME/KEY"}, .splits = true},
    {{"memory", "SIZE", "For each instance, such as 128Mi"}},
    {{"cpu", "CORES", "For each instance, such as 500m"}},
    {{"timeout", "SECONDS", "For a call; by default 180"}},
    {{"schedule", "CRON", "Also make a cronjob trigger of the same name"}},
    {{"runtime-image", "IMAGE", "In a cluster, an image with the function in it"}},
    {{"image-pull-policy", "POLICY", "Has no effect"}},
    {{"port", "PORT", "The value of FUNC_PORT, and where an image listens"}},
    {{"servicePort"}, .refusal = "a function has no Service; give it a route"},
    {{"headless"}, .refusal = "a function has no Service; give it a route"},
    {{"service-account"}, .refusal = NOT_OUR_PODS},
    {{"node-selectors"}, .refusal = NOT_OUR_PODS},
    {{"trigger-topic"}, .refusal = "use \"trigger kafka create\""},
    {{0}},
};

/* Lends the first container of a Function's deployment; NULL if it has none. */
static json_t *first_container(const json_t *function)
{
    return json_array_get(json_at(function, POD ".containers"), 0);
}

static void append_at(json_t *object, const char *path, json_t *value)
{
    if (!json_at(object, path))
        patch_set(object, path, json_array());
    json_array_append_new(json_at(object, path), value);
}

/* Made only when a flag needs it. */
static json_t *container_of(json_t *function)
{
    if (!first_container(function))
        append_at(function, POD ".containers", json_object());
    return first_container(function);
}

/* A key ends at the first = or :, and may stand alone. The caller owns the map. */
static json_t *read_pairs(const struct arguments *arguments, const char *flag)
{
    AUTO_JSON json_t *words = arguments_list(arguments, flag);
    json_t *pairs = json_object(), *word;
    size_t i;
    json_array_foreach(words, i, word) {
        const char *text = json_string_value(word);
        size_t length = strcspn(text, "=:");
        if (*text)
            json_object_setn_new(pairs, text, length,
                                 json_text(slice_skip(slice_of(text), length + 1)));
    }
    return pairs;
}

/* Labels add to those that it has, but variables replace them all. */
static void take_pairs(const struct arguments *arguments, json_t *function)
{
    AUTO_JSON json_t *labels = read_pairs(arguments, "label");
    AUTO_JSON json_t *variables = read_pairs(arguments, "env");
    const char *key;
    json_t *value;
    json_object_foreach(labels, key, value)
        patch_set_key(function, "metadata.labels", slice_of(key), json_incref(value));

    if (json_object_size(variables))
        json_object_del(container_of(function), "env");
    json_object_foreach(variables, key, value)
        append_at(container_of(function), "env", json_pack("{ss sO}", "name", key, "value", value));
}

static bool has_volume(const json_t *function, const char *name)
{
    size_t i;
    json_t *volume;
    json_array_foreach(json_at(function, POD ".volumes"), i, volume)
        if (text_equal(json_text_at(volume, "name", NULL), name))
            return true;
    return false;
}

static void take_secrets(const struct arguments *arguments, json_t *function)
{
    AUTO_JSON json_t *secrets = arguments_list(arguments, "secrets");
    size_t i;
    json_t *secret;
    json_array_foreach(secrets, i, secret) {
        const char *name = json_string_value(secret);
        AUTO_FREE char *volume = xasprintf("%s-vol", name);
        if (!*name || has_volume(function, volume))
            continue;
        append_at(function, POD ".volumes",
                  json_pack("{ss s{ss}}", "name", volume, "secret", "secretName", name));
        append_at(container_of(function), "volumeMounts",
                  json_pack("{ss ss+}", "name", volume, "mountPath", "/", name));
    }
}

static void take_container_flags(const struct arguments *arguments, json_t *function)
{
    static const struct {
        const char *flag, *field;
    } settings[] = {
        {"memory", "resources.limits.memory"},
        {"memory", "resources.requests.memory"},
        {"cpu", "resources.limits.cpu"},
        {"cpu", "resources.requests.cpu"},
        {"runtime-image", "image"},
        {"image-pull-policy", "imagePullPolicy"},
    };
    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        const char *value = arguments_value(arguments, settings[i].flag, "");
        if (*value)
            patch_set(container_of(function), settings[i].field, json_text(slice_of(value)));
    }
}

static int take_port(const struct arguments *arguments, json_t *function, struct error *err)
{
    int64_t port = 0;
    int r = arguments_count(arguments, "port", UINT16_MAX, &port, err);
    if (port)
        patch_set(function, "spec.service.ports",
                  json_pack("[{ss sI sI}]", "name", "http-function-port", "port", (json_int_t)port,
                            "targetPort", (json_int_t)port));
    return r;
}

static void take_schedule(struct edition *edition)
{
    if (!*arguments_value(edition->arguments, "schedule", ""))
        return;
    const char *name = edition->arguments->words[0];
    struct edition trigger = {.arguments = edition->arguments};
    trigger.object = resource_new_object("CronJobTrigger", name);
    patch_set(trigger.object, "metadata.labels.function", json_text(slice_of(name)));
    patch_set(trigger.object, "spec.function-name", json_text(slice_of(name)));
    edition_take(&trigger, "namespace", "metadata.namespace");
    edition_take(&trigger, "schedule", "spec.schedule");
    json_array_append_new(edition->companions, trigger.object);
}

static int check_new(const struct arguments *arguments, struct error *err)
{
    if (*arguments_value(arguments, "runtime-image", ""))
        return 0;
    static const char *const needed[] = {"runtime", "handler", "from-file"};
    int r = 0;
    for (size_t i = 0; i < ARRAY_LEN(needed) && r == 0; i++)
        r = arguments_require(arguments, needed[i], &(const char *){NULL}, err);
    return r;
}

int kubeless_edit_function(struct edition *edition, struct error *err)
{
    const struct arguments *arguments = edition->arguments;
    json_t *function = edition->object;
    int r = edition->native ? 0 : check_new(arguments, err);
    if (r < 0)
        return r;
    if (!edition->native)
        patch_set(function, "metadata.labels.function", json_text(slice_of(arguments->words[0])));

    AUTO_FREE char *old_handler = xstrdup(json_text_at(function, "spec.handler", ""));
    edition_take(edition, "runtime", "spec.runtime");
    edition_take(edition, "handler", "spec.handler");
    edition_take(edition, "timeout", "spec.timeout");
    take_pairs(arguments, function);
    take_secrets(arguments, function);
    take_container_flags(arguments, function);
    take_schedule(edition);
    r = take_port(arguments, function, err);
    return r < 0 ? r : kubeless_edit_code(edition, old_handler, err);
}
