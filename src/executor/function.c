#include "executor/function.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "executor/canary.h"
#include "executor/history.h"
#include "executor/keys.h"
#include "executor/workload.h"

#define REASON_HELD_UP "Unavailable"

enum { STATUS_RETRY_MS = 200, STATUS_REFUSED_RETRY_MS = 5000 };

static char *key_of(const char *namespace, const char *name)
{
    return xasprintf("%s/%s", namespace, name);
}

void function_touch(struct function *function)
{
    if (!function->touched.owner)
        list_append(&function->executor->touched_functions, &function->touched);
}

static void touch_workloads(struct function *function)
{
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        workload_touch_recipe(workload);
}

static void retry_status(void *arg)
{
    function_touch(arg);
}

static struct function *add_function(struct executor *executor, const json_t *object)
{
    struct function *function = xmalloc(sizeof *function);
    *function = (struct function){
        .executor = executor,
        .namespace = xstrdup(json_text_at(object, "metadata.namespace", "")),
        .name = xstrdup(json_text_at(object, "metadata.name", "")),
        .uid = xstrdup(json_text_at(object, "metadata.uid", "")),
        .status_retry = timer_new(executor->role->loop, retry_status, function),
    };
    AUTO_FREE char *key = key_of(function->namespace, function->name);
    map_put(&executor->functions, slice_of(key), function);
    map_put(&executor->functions_by_uid, slice_of(function->uid), function);
    return function;
}

static bool was_held_up(const json_t *object)
{
    const json_t *conditions = json_at(object, "status.conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (text_equal(json_text_at(json_array_get(conditions, i), "reason", NULL), REASON_HELD_UP))
            return true;
    return false;
}

static void decide_generation(struct function *function, const char *reason, const char *failure);

static void serve_instead(struct function *function, int64_t revision)
{
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        if (workload->revision.number == function->serving_revision)
            workload_supersede(workload);
    function->serving_revision = revision;
}

/* Only the promotion of a canary makes a revision ready without us. */
static void follow_ready_revision(struct function *function, int64_t ready)
{
    if (ready <= function->serving_revision)
        return;
    bool is_promotion = function->serving_revision && ready == function->latest_revision;
    serve_instead(function, ready);
    if (is_promotion)
        decide_generation(function, "Loaded", NULL);
}

void function_put(struct executor *executor, const json_t *object)
{
    struct slice uid = slice_of(json_text_at(object, "metadata.uid", ""));
    struct function *function = map_get(&executor->functions_by_uid, uid);
    if (!function) {
        function = add_function(executor, object);
        function->is_held_up = was_held_up(object);
    }

    function->scale = scale_read(object);
    function->generation = json_int_at(object, "metadata.generation", 0);
    function->latest_revision = json_int_at(object, "status.latestRevision", 0);

    /* Our own decisions may be ahead of what has been stored. */
    function->decided_generation =
        MAX(function->decided_generation, json_int_at(object, "status.observedGeneration", 0));
    follow_ready_revision(function, json_int_at(object, "status.readyRevision", 0));
    canary_follow(function, object);
    function_touch(function);
    touch_workloads(function);
}

void function_remove(struct executor *executor, const char *namespace, const char *name)
{
    AUTO_FREE char *key = key_of(namespace, name);
    struct function *function = map_remove(&executor->functions, slice_of(key));
    if (!function)
        return;
    function->is_deleted = true;
    function_touch(function);
    touch_workloads(function);
}

/* The last one stays beside it, for containers that trust only the key before. */
static void take_signature(struct workload *workload, json_t *signature)
{
    json_t *held = json_at(workload->object, "status.signatures");
    if (!signature || json_equal(json_array_get(held, 0), signature))
        return;
    json_array_insert(held, 0, signature);
    json_array_remove(held, 2);
}

void function_put_revision(struct executor *executor, const json_t *object)
{
    const char *namespace = json_text_at(object, "metadata.namespace", "");
    AUTO_FREE char *key = key_of(namespace, json_text_at(object, "metadata.name", ""));
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, object);
    free(map_put(&executor->revisions, slice_of(key), xstrdup(buffer_string(&text))));

    struct slice uid = slice_of(json_text_at(object, "spec.functionUid", ""));
    const json_t *signatures = json_at(object, "status.signatures");
    keys_note_signatures(executor->keys, signatures);
    struct function *function = map_get(&executor->functions_by_uid, uid);
    if (!function)
        return;
    function_touch(function);
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        if (workload->revision.number == json_int_at(object, "spec.number", 0))
            take_signature(workload, json_array_get(signatures, 0));
}

void function_remove_revision(struct executor *executor, const char *namespace, const char *name)
{
    AUTO_FREE char *key = key_of(namespace, name);
    free(map_remove(&executor->revisions, slice_of(key)));
}

/* NULL if it is not known. The caller owns it. */
static json_t *read_revision(const struct function *function, int64_t revision)
{
    AUTO_FREE char *key =
        xasprintf("%s/%s@%" PRId64, function->namespace, function->name, revision);
    const char *text = map_get(&function->executor->revisions, slice_of(key));
    AUTO_JSON json_t *object = text ? json_loads(text, 0, NULL) : NULL;
    if (!text_equal(json_text_at(object, "spec.functionUid", NULL), function->uid))
        return NULL;
    return take_ptr(&object);
}

struct workload *function_workload(struct function *function, int64_t revision)
{
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        if (workload->revision.number == revision)
            return workload;
    if (function->is_deleted)
        return NULL;

    AUTO_JSON json_t *object = read_revision(function, revision);
    enum build_phase phase = revision_build_phase(object);
    if (!object || build_is_under_way(phase) || build_has_failed(phase))
        return NULL;
    return workload_new(function, object);
}

static enum absence explain_absence(const struct function *function, int64_t revision)
{
    if (!function || (!function->is_deleted && revision > function->latest_revision))
        return ABSENCE_NOT_KNOWN_YET;
    AUTO_JSON json_t *object = function->is_deleted ? NULL : read_revision(function, revision);
    if (!object)
        return ABSENCE_GONE;
    return build_is_under_way(revision_build_phase(object)) ? ABSENCE_BUILDING : ABSENCE_NOT_BUILT;
}

struct workload *function_workload_of_target(struct executor *executor, const char *target,
                                             enum absence *ret_absence)
{
    struct slice rest = slice_of(target);
    struct function *function = map_get(&executor->functions_by_uid, slice_split(&rest, '@'));
    int64_t revision = 0;
    text_parse_number(rest, &revision);
    struct workload *workload = function ? function_workload(function, revision) : NULL;
    if (!workload && ret_absence)
        *ret_absence = explain_absence(function, revision);
    return workload;
}

bool function_is_trying(const struct function *function, int64_t revision)
{
    bool is_undecided = function->is_held_up || function->decided_generation < function->generation;
    return !function->is_deleted && is_undecided && revision == function->latest_revision &&
           revision != function->serving_revision && !function->canary_is_tried;
}

static void on_status_sent(const struct client_reply *reply, void *arg)
{
    struct function *function = arg;
    function->status_call = NULL;
    function_touch(function);

    bool is_obsolete = reply->status == 404 || reply->status == 409;
    if (reply->result == 0 || is_obsolete) {
        if (function->sent_status == function->unsent_status)
            json_decref(take_ptr(&function->unsent_status));
    } else if (reply->status == 0 || reply->status == 503) {
        timer_start(function->status_retry, STATUS_RETRY_MS);
    } else {
        log_warning("store the status of %s: %s", function->name, reply->error.message);
        timer_start(function->status_retry, STATUS_REFUSED_RETRY_MS);
    }
    json_decref(take_ptr(&function->sent_status));
}

static void send_status(struct function *function)
{
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/functions/%s/status", function->namespace, function->name);
    AUTO_JSON json_t *patch = json_pack("{s{ss} sO}", "metadata", "uid", function->uid, "status",
                                        function->unsent_status);
    /* By the time this arrives, another revision may be the latest. */
    if (json_at(function->unsent_status, "conditions"))
        json_object_set_new(patch, "revision", json_integer(function->decided_revision));
    struct client_request request = {.method = "PATCH", .path = path, .json = patch};
    function->sent_status = json_incref(function->unsent_status);
    function->status_call =
        client_send(function->executor->client, &request, on_status_sent, function);
}

static void decide_generation(struct function *function, const char *reason, const char *failure)
{
    AUTO_FREE char *success =
        xasprintf("revision %" PRId64 " is serving", function->serving_revision);
    json_t *condition =
        json_pack("{ss ss ss so ss}", "type", "Ready", "status", failure ? "False" : "True",
                  "reason", reason, "message", json_text(slice_of(failure ? failure : success)),
                  "lastTransitionTime", timestamp_of(clock_wall_ms()).text);

    function->decided_generation = function->generation;
    function->decided_revision = function->latest_revision;
    function->is_held_up = text_equal(reason, REASON_HELD_UP);
    AUTO_JSON json_t *earlier = function->unsent_status;
    function->unsent_status =
        json_pack("{sI s[o] sO*}", "observedGeneration", (json_int_t)function->generation,
                  "conditions", condition, "canary", json_at(earlier, "canary"));
    if (function->serving_revision)
        json_object_set_new(function->unsent_status, "readyRevision",
                            json_integer(function->serving_revision));
    function_touch(function);
}

void function_report_canary(struct function *function, json_t *patch)
{
    AUTO_JSON json_t *earlier = function->unsent_status; /* which may be on its way */
    function->unsent_status = earlier ? json_copy(earlier) : json_object();
    json_object_set_new(function->unsent_status, "canary", patch);
    function_touch(function);
}

void function_hold_up_trial(struct function *function, const char *cause)
{
    AUTO_FREE char *message =
        xasprintf("%s. It is loaded as soon as that has been put right", cause);
    decide_generation(function, REASON_HELD_UP, message);
}

void function_conclude_trial(struct function *function, const char *failure)
{
    if (!failure && function->canary)
        canary_begin(function);
    else if (!failure)
        serve_instead(function, function->latest_revision);
    decide_generation(function, failure ? "LoadFailed" : "Loaded", failure);
}

static void free_function(struct function *function)
{
    map_remove(&function->executor->functions_by_uid, slice_of(function->uid));
    list_remove(&function->touched);
    client_cancel(function->status_call);
    timer_free(function->status_retry);
    json_decref(function->unsent_status);
    json_decref(function->sent_status);
    canary_free(function->canary);
    history_free(function->history);
    free(function->figures);
    free(function->namespace);
    free(function->name);
    free(function->uid);
    free(function);
}

/* One that is being built is left alone: the builder's report touches the function again. */
static void try_latest_revision(struct function *function)
{
    const char *holdup = function->executor->holdup;
    if (function_workload(function, function->latest_revision)) {
        if (holdup && function->decided_generation < function->generation)
            function_hold_up_trial(function, holdup);
        return;
    }
    AUTO_JSON json_t *object = read_revision(function, function->latest_revision);
    if (build_has_failed(revision_build_phase(object)))
        decide_generation(function, "BuildFailed",
                          json_text_at(object, "status.build.message", "the build failed"));
}

void function_reconcile(struct function *function)
{
    if (function->is_deleted) {
        if (function->workloads.length == 0)
            free_function(function);
        return;
    }
    /* The serving revision always has a workload, which holds its pool and keeps its minimum. */
    if (function->serving_revision)
        function_workload(function, function->serving_revision);

    if (function_is_trying(function, function->latest_revision))
        try_latest_revision(function);
    else if (function->decided_generation < function->generation)
        decide_generation(function, "Loaded", NULL);
    canary_reconcile(function);

    /* One write at a time keeps them in order. */
    if (function->unsent_status && !function->status_call &&
        !timer_is_running(function->status_retry))
        send_status(function);
}
