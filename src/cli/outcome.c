#include "cli/outcome.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "cli/colour.h"
#include "cli/output.h"
#include "model/revision.h"

#define BUILD_FAILURE "BuildFailed"
#define ALL_FUNCTIONS "/v1/objects?kinds=functions"

/* Beyond a function's loadTimeout: for unpacking, and for a role that is restarting. */
#define GRACE_MS (30 * SECOND_MS)
#define WORTH_A_WORD_MS (3 * SECOND_MS)

enum { RETRY_MS = 100, FIRST_POLL_MS = 5, LAST_POLL_MS = 200 };

static const json_t *ready_condition(const json_t *function)
{
    size_t i;
    json_t *condition;
    json_array_foreach(json_at(function, "status.conditions"), i, condition)
        if (text_equal(json_text_at(condition, "type", ""), "Ready"))
            return condition;
    return NULL;
}

static enum outcome outcome_at(const json_t *function, int64_t generation)
{
    if (json_int_at(function, "status.observedGeneration", 0) < generation)
        return OUTCOME_LOADING;
    bool ready = text_equal(json_text_at(ready_condition(function), "status", ""), "True");
    return ready ? OUTCOME_READY : OUTCOME_FAILED;
}

static int64_t generation_of(const json_t *function)
{
    return json_int_at(function, "metadata.generation", 0);
}

enum outcome outcome_of(const json_t *function)
{
    return outcome_at(function, generation_of(function));
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_LOADING] = "loading", [OUTCOME_READY] = "ready", [OUTCOME_FAILED] = "failed"};
    return names[outcome];
}

const char *outcome_message(const json_t *function)
{
    return json_text_at(ready_condition(function), "message", "");
}

char *outcome_explain(const json_t *function)
{
    intmax_t latest = json_int_at(function, "status.latestRevision", 0);
    intmax_t serving = json_int_at(function, "status.readyRevision", 0);
    bool built = !text_equal(json_text_at(ready_condition(function), "reason", ""), BUILD_FAILURE);
    AUTO_FREE char *reason = indent("  ", outcome_message(function));

    struct buffer text = {0};
    buffer_printf(&text, "revision %jd failed to %s%s%s\n", latest, built ? "load" : "build",
                  *reason ? ":\n" : ".", reason);
    if (serving && serving != latest)
        buffer_printf(&text, "Revision %jd is still serving.", serving);
    else
        buffer_printf(&text, "No revision is serving.");
    return buffer_take(&text);
}

static int64_t patience_for(const json_t *function)
{
    struct revision revision = revision_read(function);
    int64_t pull_ms = revision.image.reference ? IMAGE_PULL_TIMEOUT_MS : 0;
    return pull_ms + revision.load_timeout_ms + GRACE_MS;
}

struct wait {
    struct session *session;
    struct map pending; /* the functions as written, by UID */
    const json_t *failed_builds;
    struct client_call *call;
    struct timer *deadline, *reminder;
    char *version;       /* where to watch from; NULL if a list must tell */
    int64_t patience_ms; /* for the next outcome, whichever function's it is */
    bool woken;
    int result;
    struct error *err;
};

static json_t *first_pending(const struct wait *wait)
{
    const struct map_entry *first = LIST_FIRST(&wait->pending.entries, struct map_entry, order);
    return first->value;
}

static void give_up(struct wait *wait, int result)
{
    wait->result = result;
    session_wake(wait->session, &wait->woken);
}

/* The server's own message would repeat the build's log, or speak of a later revision. */
static void note_failed_build(json_t *written, const json_t *present, json_t *message)
{
    json_object_update_new(json_at(written, "status"),
                           json_pack("{sI sO* s[{ss ss ss sO}]}", "observedGeneration",
                                     (json_int_t)generation_of(written), "readyRevision",
                                     json_at(present, "status.readyRevision"), "conditions", "type",
                                     "Ready", "status", "False", "reason", BUILD_FAILURE, "message",
                                     message));
}

static void observe(struct wait *wait, json_t *function, bool deleted)
{
    struct slice uid = slice_of(json_text_at(function, "metadata.uid", ""));
    json_t *written = map_get(&wait->pending, uid);
    if (!written)
        return;
    json_t *failed_build = json_object_getn(wait->failed_builds, uid.data, uid.length);
    bool known = outcome_at(function, generation_of(written)) != OUTCOME_LOADING;
    if (deleted) {
        give_up(wait, error_say(wait->err, -ENOENT, "function %s was deleted while it was loading",
                                reference_of(function).name));
    } else if (known || (failed_build && generation_of(function) > generation_of(written))) {
        /* Only the status is taken, since somebody may have begun a later generation. */
        if (failed_build)
            note_failed_build(written, function, failed_build);
        else
            json_object_set(written, "status", json_at(function, "status"));
        map_remove(&wait->pending, uid);
        timer_start(wait->deadline, wait->patience_ms);
    }
    if (map_size(&wait->pending) == 0) {
        timer_stop(wait->deadline);
        session_wake(wait->session, &wait->woken);
    }
}

static int on_event(json_t *event, void *arg)
{
    bool deleted = text_equal(json_text_at(event, "type", ""), "DELETED");
    observe(arg, json_at(event, "object"), deleted);
    return 0;
}

static void on_watch_ended(const struct client_reply *reply, void *arg)
{
    (void)reply; /* The list that follows finds out whether the server is still there. */
    struct wait *wait = arg;
    wait->call = NULL;
    session_wake(wait->session, &wait->woken);
}

static void on_reminder(void *arg)
{
    const struct wait *wait = arg;
    size_t count = map_size(&wait->pending);
    if (count > 1)
        note("Waiting for %zu functions to load...", count);
    else if (count == 1)
        note("Waiting for %s to load...", reference_of(first_pending(wait)).name);
}

static void on_deadline(void *arg)
{
    struct wait *wait = arg;
    const char *name = reference_of(first_pending(wait)).name;
    give_up(wait,
            error_say(wait->err, -ETIMEDOUT,
                      "function %s is stored, but has not loaded in %s: see \"kaon status %s\"",
                      name, duration_format(wait->patience_ms).text, name));
}

static void catch_up(struct wait *wait)
{
    AUTO_JSON json_t *list = NULL;
    struct error err;
    int r = session_list(wait->session, ALL_FUNCTIONS, &list, &err);
    if (r == -ECONNREFUSED || r == -EACCES)
        give_up(wait, error_say(wait->err, r, "%s", err.message));

    size_t i;
    json_t *function;
    json_array_foreach(json_at(list, "items"), i, function)
        observe(wait, function, false);
    replace_string(&wait->version, json_text_at(list, "metadata.resourceVersion", NULL));
}

static void watch(struct wait *wait)
{
    AUTO_FREE char *version = take_ptr(&wait->version);
    AUTO_FREE char *path =
        xasprintf(ALL_FUNCTIONS "&watch=true&bookmarks=true&resourceVersion=%s", version);
    struct client_request request = {.path = path, .on_message = on_event};
    wait->woken = false;
    wait->call = client_send(wait->session->client, &request, on_watch_ended, wait);
    session_wait(wait->session, &wait->woken);
    if (!wait->call)
        session_sleep(wait->session, RETRY_MS);
    client_cancel(take_ptr(&wait->call));
}

static int await_loads(struct session *session, json_t *functions, const json_t *failed_builds,
                       struct error *err)
{
    struct wait wait = {.session = session, .failed_builds = failed_builds, .err = err};
    size_t i;
    json_t *function;
    json_array_foreach(functions, i, function) {
        if (outcome_of(function) != OUTCOME_LOADING)
            continue;
        map_put(&wait.pending, slice_of(json_text_at(function, "metadata.uid", "")), function);
        wait.patience_ms = MAX(wait.patience_ms, patience_for(function));
    }
    /* One function is followed from its own write, at no cost for the others on the server. */
    if (map_size(&wait.pending) == 1)
        wait.version = xstrdup(json_text_at(first_pending(&wait), "metadata.resourceVersion", ""));

    wait.deadline = timer_new(&session->loop, on_deadline, &wait);
    wait.reminder = timer_new(&session->loop, on_reminder, &wait);
    timer_start(wait.deadline, wait.patience_ms);
    timer_start(wait.reminder, WORTH_A_WORD_MS);
    while (map_size(&wait.pending) && wait.result == 0) {
        if (wait.version) {
            watch(&wait);
            continue;
        }
        catch_up(&wait);
        if (!wait.version)
            session_sleep(session, RETRY_MS);
    }
    timer_free(wait.deadline);
    timer_free(wait.reminder);
    map_release(&wait.pending);
    free(wait.version);
    return wait.result;
}

int outcome_await(struct session *session, json_t *functions, const struct await_options *options,
                  struct error *err)
{
    AUTO_JSON json_t *failed_builds = json_object();
    int r = builds_await(session, functions, options, failed_builds, err);
    return r < 0 ? r : await_loads(session, functions, failed_builds, err);
}

int outcome_require(struct session *session, json_t *function, const struct await_options *options,
                    struct error *err)
{
    AUTO_JSON json_t *functions = json_pack("[O]", function);
    int r = outcome_await(session, functions, options, err);
    if (r == 0)
        r = session_sync(session, err);
    if (r < 0 || outcome_of(function) == OUTCOME_READY)
        return r;

    AUTO_FREE char *reason = outcome_explain(function);
    note_error("function %s: %s", reference_of(function).name, reason);
    return error_reported(err);
}

/* changed holds the API's path of each Secret and Config. */
static bool names_any(const json_t *function, enum kind_id kind, const struct map *changed)
{
    struct reference named = {&kinds[kind], reference_of(function).namespace};
    size_t i;
    json_t *name;
    json_array_foreach(json_object_get(json_at(function, "spec"), named.kind->plural), i, name) {
        named.name = json_string_value(name);
        AUTO_FREE char *path = reference_path(named, "");
        if (map_get(changed, slice_of(path)))
            return true;
    }
    return false;
}

/* The executor stops replacing, and keeps the old instances, when the new ones do not load. */
static int check_replaced(const char *name, const json_t *activity, struct error *err)
{
    const char *cause = json_text_at(activity, "replaceError", NULL);
    if (!cause)
        return 0;
    AUTO_FREE char *lines = indent("  ", cause);
    note_error("the change is stored, but function %s fails to load with it:\n%s", name, lines);
    return error_reported(err);
}

static int await_replacement(struct session *session, const json_t *function, struct error *err)
{
    struct reference reference = reference_of(function);
    if (outcome_of(function) == OUTCOME_FAILED)
        note("Function %s failed earlier: \"kaon deploy --name %s%s\" tries it again.",
             reference.name, reference.name, namespace_flag(reference.namespace).text);

    int64_t deadline = clock_now_ms() + patience_for(function);
    for (int64_t pause = FIRST_POLL_MS; clock_now_ms() < deadline; pause *= 2) {
        AUTO_JSON json_t *activity = NULL;
        int r = session_get(session, reference, "/activity", &activity, err);
        if (r == -ENOENT || (r == 0 && !json_bool_at(activity, "replacing", false)))
            return check_replaced(reference.name, activity, err);
        if (r == -ECONNREFUSED)
            return r;
        pause = MIN(pause, LAST_POLL_MS);
        session_sleep(session, pause);
    }
    return error_say(err, -ETIMEDOUT,
                     "the change is stored, but function %s does not serve it yet: see "
                     "\"kaon status %s%s\"",
                     reference.name, reference.name, namespace_flag(reference.namespace).text);
}

/* The functions that name any of these Secrets and Configs. */
static int find_users(struct session *session, const json_t *values, json_t **ret,
                      struct error *err)
{
    AUTO_MAP struct map paths = {0};
    size_t i;
    json_t *object;
    json_array_foreach(values, i, object) {
        AUTO_FREE char *path = reference_path(reference_of(object), "");
        map_put(&paths, slice_of(path), object);
    }

    AUTO_JSON json_t *list = NULL;
    int r = map_size(&paths) ? session_list(session, ALL_FUNCTIONS, &list, err) : 0;
    if (r < 0)
        return r;
    *ret = json_array();
    json_array_foreach(json_at(list, "items"), i, object)
        if (names_any(object, KIND_SECRET, &paths) || names_any(object, KIND_CONFIG, &paths))
            json_array_append(*ret, object);
    return 0;
}

int outcome_await_values(struct session *session, const json_t *changed, struct error *err)
{
    AUTO_JSON json_t *users = NULL;
    int r = find_users(session, changed, &users, err);
    for (size_t i = 0; i < json_array_size(users) && r == 0; i++)
        r = await_replacement(session, json_array_get(users, i), err);
    return r;
}

/* Writing a function that has failed has it tried again. Adds the result to retried. */
static int retry(struct session *session, const json_t *function, json_t *retried,
                 struct error *err)
{
    AUTO_FREE char *path = reference_path(reference_of(function), "");
    struct client_request request = {.method = "PUT", .path = path, .json = function};
    json_t *written = NULL;
    int r = session_call(session, &request, NULL, &written, err);
    if (r == 0)
        json_array_append_new(retried, written);
    return r == -ESTALE || r == -ENOENT ? 0 : r;
}

int outcome_retry_users(struct session *session, const json_t *values, struct error *err)
{
    AUTO_JSON json_t *users = NULL;
    AUTO_JSON json_t *retried = json_array();
    int r = find_users(session, values, &users, err);
    size_t i;
    json_t *function;
    json_array_foreach(users, i, function)
        if (r == 0 && outcome_of(function) == OUTCOME_FAILED)
            r = retry(session, function, retried, err);
    if (r < 0 || json_array_size(retried) == 0)
        return r;

    r = outcome_await(session, retried, NULL, err);
    json_array_foreach(retried, i, function)
        note("Function %s had failed, and was tried again: %s.", reference_of(function).name,
             outcome_name(outcome_of(function)));
    return r;
}
