#include "router/catalog.h"

#include "base/log.h"
#include "base/text.h"
#include "model/revision.h"
#include "router/guard.h"

struct runtime {
    int64_t concurrency;
    json_t *style_concurrency; /* or NULL */
    char *first_style;
};

static char *key_of(const char *namespace, const char *name)
{
    return xasprintf("%s/%s", namespace, name);
}

int function_reference_parse(struct slice namespace, struct slice text,
                             struct function_reference *ret)
{
    struct slice digits = text;
    struct slice name = slice_split(&digits, '@');
    int64_t revision = 0;
    if (name.length < text.length && (text_parse_number(digits, &revision) < 0 || revision == 0))
        return -EINVAL;
    *ret = (struct function_reference){
        .key = xasprintf("%.*s/%.*s", SLICE_ARGS(namespace), SLICE_ARGS(name)),
        .revision = revision,
    };
    return 0;
}

static const char *load_error_of(const json_t *object)
{
    size_t index;
    const json_t *condition;
    json_array_foreach(json_at(object, "status.conditions"), index, condition)
        if (text_equal(json_text_at(condition, "type", NULL), "Ready") &&
            text_equal(json_text_at(condition, "status", NULL), "False"))
            return json_text_at(condition, "message", "");
    return NULL;
}

static void put_split(struct catalog *catalog, struct function *function, const json_t *object)
{
    AUTO_FREE struct split *split = split_read(object);
    if (split_equal(split, function->split))
        return;
    AUTO_FREE struct split *previous = function->split;
    function->split = take_ptr(&split);
    catalog->on_split(function, previous);
}

static void put_function(struct catalog *catalog, struct slice key, const json_t *object)
{
    struct function *function = map_get(&catalog->functions, key);
    if (!function) {
        function = xcalloc(1, sizeof *function);
        function->namespace = xstrdup(json_text_at(object, "metadata.namespace", ""));
        function->name = xstrdup(json_text_at(object, "metadata.name", ""));
        function->uid = xstrdup(json_text_at(object, "metadata.uid", ""));
        map_put(&catalog->functions, key, function);
    }
    replace_string(&function->runtime, json_text_at(object, "spec.runtime", ""));
    replace_string(&function->style, json_text_at(object, "spec.style", NULL));
    replace_string(&function->load_error, load_error_of(object));
    function->latest_revision = json_int_at(object, "status.latestRevision", 0);
    function->scale = scale_read(object);

    int64_t ready = json_int_at(object, "status.readyRevision", 0);
    bool pending = json_int_at(object, "status.observedGeneration", 0) <
                   json_int_at(object, "metadata.generation", 0);
    bool changed = ready != function->ready_revision || (function->load_pending && !pending);
    function->ready_revision = ready;
    function->load_pending = pending;
    if (changed)
        catalog->on_readiness(function);
    put_split(catalog, function, object);
}

static void remove_function(struct catalog *catalog, struct slice key)
{
    struct function *function = map_remove(&catalog->functions, key);
    if (!function)
        return;
    catalog->on_removal(function);
    free(function->namespace);
    free(function->name);
    free(function->uid);
    free(function->runtime);
    free(function->style);
    free(function->load_error);
    free(function->split);
    free(function->figures);
    free(function);
}

static void free_trigger(struct trigger *trigger)
{
    for (size_t i = 0; i < trigger->share_count; i++)
        free(trigger->shares[i].function.key);
    free(trigger->shares);
    route_free(trigger->route);
    guard_release(trigger->guard);
    free(trigger->refusals);
    free(trigger->name);
    free(trigger);
}

static void remove_trigger(struct catalog *catalog, struct slice key)
{
    struct trigger *trigger = map_remove(&catalog->triggers, key);
    if (!trigger)
        return;
    route_table_remove(catalog->routes, trigger->route);
    free_trigger(trigger);
}

static void add_share(struct trigger *trigger, struct slice namespace, const char *target,
                      int64_t weight)
{
    struct share share = {.weight = weight};
    if (!target || weight <= 0 ||
        function_reference_parse(namespace, slice_of(target), &share.function) < 0)
        return;
    trigger->shares = xrealloc(trigger->shares, trigger->share_count + 1, sizeof share);
    trigger->shares[trigger->share_count++] = share;
}

static int read_trigger(const json_t *object, struct trigger *trigger, struct error *err)
{
    trigger->name = xstrdup(json_text_at(object, "metadata.name", ""));
    trigger->paused = json_bool_at(object, "spec.paused", false);

    struct slice namespace = slice_of(json_text_at(object, "metadata.namespace", ""));
    const char *target = json_string_value(json_array_get(json_at(object, "spec.functions"), 0));
    add_share(trigger, namespace, target, 1);
    json_t *weight;
    json_object_foreach(json_at(object, "spec.split"), target, weight)
        add_share(trigger, namespace, target, json_integer_value(weight));
    if (trigger->share_count == 0)
        return error_say(err, -EINVAL, "it names no function");
    return route_parse(json_at(object, "spec.config"), &trigger->route, err);
}

static void put_trigger(struct catalog *catalog, struct slice key, const json_t *object)
{
    if (!text_equal(json_text_at(object, "spec.type", "http"), "http")) {
        remove_trigger(catalog, key);
        return;
    }
    struct trigger *old = map_get(&catalog->triggers, key);
    struct trigger *trigger = xcalloc(1, sizeof *trigger);
    trigger->refusals = old ? take_ptr(&old->refusals) : NULL;
    struct error err;
    int r = read_trigger(object, trigger, &err);
    if (r == 0)
        r = guard_for(catalog->guardhouse, object, old ? old->guard : NULL, &trigger->guard, &err);
    remove_trigger(catalog, key);
    if (r < 0) {
        log_warning("trigger %.*s is not served: %s", SLICE_ARGS(key), err.message);
        free_trigger(trigger);
        return;
    }
    route_table_add(catalog->routes, trigger->route, trigger);
    map_put(&catalog->triggers, key, trigger);
}

/* Smooth weighted round robin: all earn their weight, and the richest pays for everyone. */
const struct function_reference *trigger_take_turn(struct trigger *trigger)
{
    struct share *richest = &trigger->shares[0];
    int64_t total = 0;
    for (size_t i = 0; i < trigger->share_count; i++) {
        struct share *share = &trigger->shares[i];
        share->credit += share->weight;
        total += share->weight;
        if (share->credit > richest->credit)
            richest = share;
    }
    richest->credit -= total;
    return &richest->function;
}

static void remove_runtime(struct catalog *catalog, struct slice key)
{
    struct runtime *runtime = map_remove(&catalog->runtimes, key);
    if (!runtime)
        return;
    json_decref(runtime->style_concurrency);
    free(runtime->first_style);
    free(runtime);
}

static void put_runtime(struct catalog *catalog, struct slice key, const json_t *object)
{
    remove_runtime(catalog, key);
    const json_t *first_style = json_array_get(json_at(object, "spec.styles"), 0);
    struct runtime *runtime = xmalloc(sizeof *runtime);
    *runtime = (struct runtime){
        .concurrency = json_int_at(object, "spec.concurrency", 1),
        .style_concurrency = json_incref(json_at(object, "spec.styleConcurrency")),
        .first_style = xstrdup(json_text_at(first_style, "", REVISION_DEFAULT_STYLE)),
    };
    map_put(&catalog->runtimes, key, runtime);
}

static void put_token(struct catalog *catalog, struct slice key, const json_t *object)
{
    (void)key;
    roster_put(&catalog->tokens, object);
}

static void remove_token(struct catalog *catalog, struct slice key)
{
    AUTO_FREE char *parts = xstrndup(key.data, key.length);
    char *name = parts;
    const char *namespace = strsep(&name, "/");
    roster_remove(&catalog->tokens, namespace, name);
}

static void note_secret(struct catalog *catalog, struct slice key)
{
    guardhouse_note_secret(catalog->guardhouse, key);
}

static void put_secret(struct catalog *catalog, struct slice key, const json_t *object)
{
    (void)object; /* It has no values. */
    note_secret(catalog, key);
}

static const struct followed_kind {
    const char *name;
    void (*put)(struct catalog *catalog, struct slice key, const json_t *object);
    void (*remove)(struct catalog *catalog, struct slice key);
} followed_kinds[] = {
    {"Function", put_function, remove_function}, {"Trigger", put_trigger, remove_trigger},
    {"Runtime", put_runtime, remove_runtime},    {TOKEN_KIND, put_token, remove_token},
    {"Secret", put_secret, note_secret},
};

static const struct followed_kind *find_kind(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(followed_kinds); i++)
        if (text_equal(followed_kinds[i].name, name))
            return &followed_kinds[i];
    return NULL;
}

void catalog_put(struct catalog *catalog, const json_t *object)
{
    const struct followed_kind *kind = find_kind(json_text_at(object, "kind", NULL));
    AUTO_FREE char *key = key_of(json_text_at(object, "metadata.namespace", ""),
                                 json_text_at(object, "metadata.name", ""));
    if (kind)
        kind->put(catalog, slice_of(key), object);
}

void catalog_remove(struct catalog *catalog, const char *kind, const char *namespace,
                    const char *name)
{
    const struct followed_kind *followed = find_kind(kind);
    AUTO_FREE char *key = key_of(namespace, name);
    if (followed)
        followed->remove(catalog, slice_of(key));
}

struct function *catalog_find(const struct catalog *catalog,
                              const struct function_reference *reference)
{
    struct function *function = map_get(&catalog->functions, slice_of(reference->key));
    return function && reference->revision <= function->latest_revision ? function : NULL;
}

static const struct runtime *find_runtime(const struct catalog *catalog, const char *namespace,
                                          const char *name)
{
    AUTO_FREE char *key = key_of(namespace, name);
    return map_get(&catalog->runtimes, slice_of(key));
}

int64_t catalog_concurrency(const struct catalog *catalog, const struct function *function)
{
    if (function->scale.concurrency > 0)
        return function->scale.concurrency;
    const struct runtime *runtime = find_runtime(catalog, function->namespace, function->runtime);
    if (!runtime)
        runtime = find_runtime(catalog, "default", function->runtime);
    if (!runtime)
        return 1;
    const char *style = function->style ? function->style : runtime->first_style;
    return json_int_at(runtime->style_concurrency, style, runtime->concurrency);
}
