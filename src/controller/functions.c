#include "controller/functions.h"

#include <inttypes.h>

#include "base/text.h"
#include "controller/builds.h"
#include "controller/canaries.h"
#include "controller/layout.h"
#include "controller/objects.h"
#include "controller/outcomes.h"
#include "controller/runtimes.h"
#include "controller/status_schema.h"
#include "controller/triggers.h"
#include "model/canary.h"
#include "model/patch.h"
#include "model/revision.h"
#include "model/style.h"

/* The fields of a Function that a Revision holds. */
static const char *const revision_fields[] = {
    "runtime",     "source", "handler", "style",     "env",     "secrets", "configs", "timeout",
    "loadTimeout", "memory", "cpu",     "processes", "network", "fork",    "build",   "links",
};

static void copy_revision_fields(json_t *to, const json_t *from)
{
    for (size_t i = 0; i < ARRAY_LEN(revision_fields); i++) {
        json_t *value = json_object_get(from, revision_fields[i]);
        if (value)
            json_object_set(to, revision_fields[i], value);
        else
            json_object_del(to, revision_fields[i]);
    }
}

static bool same_revision_fields(const json_t *a, const json_t *b)
{
    for (size_t i = 0; i < ARRAY_LEN(revision_fields); i++) {
        const json_t *in_a = json_object_get(a, revision_fields[i]);
        const json_t *in_b = json_object_get(b, revision_fields[i]);
        if (in_a != in_b && !json_equal(in_a, in_b))
            return false;
    }
    return true;
}

static bool has_failed(const json_t *function)
{
    size_t i;
    const json_t *condition;
    json_array_foreach(json_at(function, "status.conditions"), i, condition)
        if (text_equal(json_text_at(condition, "type", NULL), "Ready"))
            return text_equal(json_text_at(condition, "status", NULL), "False");
    return false;
}

/* Bundles */

/* Has the edit's bundle job done for this subject, unless an earlier run of the plan has. */
static int await_bundle(struct edit *edit, const char *subject, const char *text,
                        const json_t *runtime, const json_t *spec, const char *field)
{
    AUTO_JSON json_t *build = runtime_build_for(runtime, spec);
    struct bundle_job *job = &edit->bundle;
    if (!text_equal(job->subject, subject) || (build && !json_equal(job->build, build))) {
        replace_string(&job->subject, subject);
        replace_string(&job->text, text);
        json_decref(job->build);
        job->build = take_ptr(&build);
        job->keep = !edit->dry_run;
        return transaction_await(edit->transaction, bundle_job_run, job);
    }
    if (job->result == -EINVAL)
        return fault_say(&edit->fault, field, "%s", job->error.message);
    edit->fault.error = job->error;
    return job->result;
}

static int replace_inline_source(struct edit *edit, json_t *spec)
{
    AUTO_JSON json_t *runtime = NULL;
    AUTO_FREE char *file = NULL;
    int r = runtimes_read(edit, spec, &runtime);
    if (r == 0)
        r = runtimes_name_file(runtime, spec, &file, &edit->fault);
    if (r == 0)
        r = await_bundle(edit, file, json_text_at(spec, "source.inline", ""), runtime, spec,
                         "spec.handler");
    if (r == 0)
        json_object_set_new(spec, "source", json_pack("{ss}", "digest", edit->bundle.digest.text));
    return r;
}

static int require_bundle(struct edit *edit, const json_t *runtime, const json_t *spec)
{
    const char *digest = json_text_at(spec, "source.digest", "");
    /* A dry run comes before the upload that the real write will have. */
    if (edit->dry_run || text_equal(edit->bundle.digest.text, digest))
        return 0;
    return await_bundle(edit, digest, NULL, runtime, spec, "spec.source.digest");
}

/* Revisions */

static int read_revision(struct edit *edit, int64_t number, json_t **ret)
{
    AUTO_FREE char *name = xasprintf("%s@%" PRId64, edit->name, number);
    int r = edit_read(edit, KIND_REVISION, edit->namespace, name, ret);
    if (r == 0 && !*ret && number < json_int_at(edit->old, "status.latestRevision", 0))
        return edit_fail(edit, -ENOENT,
                         "revision %" PRId64 " of function \"%s\" is no longer kept; the server's "
                         "keepRevisions says how many are",
                         number, edit->name);
    if (r == 0 && !*ret)
        return edit_fail(edit, -ENOENT,
                         "function \"%s\" has no revision %" PRId64 "; its latest is %" PRId64,
                         edit->name, number, json_int_at(edit->old, "status.latestRevision", 0));
    return r;
}

/* *ret is NULL for a function that is being created. */
static int read_latest_revision(struct edit *edit, json_t **ret)
{
    *ret = NULL;
    return edit->old ? read_revision(edit, json_int_at(edit->old, "status.latestRevision", 0), ret)
                     : 0;
}

static int check_network(struct edit *edit, const json_t *spec)
{
    if (text_equal(json_text_at(spec, "network", NULL), "host") &&
        !edit->controller->role->settings.allow_host_network)
        return fault_say(
            &edit->fault, "spec.network",
            "this server does not allow host (its setting allowHostNetwork); use private or none");
    return 0;
}

/* restored is the revision that a rollback goes back to, or NULL. */
static int add_revision(struct edit *edit, json_t *function, const json_t *restored)
{
    const json_t *given = json_at(function, "spec");
    int64_t number = json_int_at(function, "status.latestRevision", 0) + 1;
    AUTO_JSON json_t *spec =
        json_pack("{ss sO sI}", "function", edit->name, "functionUid",
                  json_at(function, "metadata.uid"), "number", (json_int_t)number);
    copy_revision_fields(spec, given);

    AUTO_JSON json_t *runtime = NULL;
    AUTO_JSON json_t *latest = NULL;
    int r = check_network(edit, given);
    if (r == 0)
        r = runtimes_read(edit, given, &runtime);
    if (r == 0)
        r = read_latest_revision(edit, &latest);
    if (r == 0)
        r = runtimes_resolve(runtime, spec, &edit->fault);
    if (r == 0 && !json_at(given, "source.image"))
        r = require_bundle(edit, runtime, given);
    /* An older server left the outcome only in the Function, from where it is about to go. */
    if (r == 0 && edit->old)
        r = outcomes_record(edit, edit->old, 0);
    if (r < 0)
        return r;

    AUTO_FREE char *name = xasprintf("%s@%" PRId64, edit->name, number);
    AUTO_JSON json_t *revision =
        edit_new_object(edit, &kinds[KIND_REVISION], name, take_ptr(&spec));
    AUTO_FREE char *supersession =
        xasprintf("the build was cancelled: revision %" PRId64 " took its place", number);
    builds_cancel(edit, latest, supersession);
    builds_prepare(edit, revision, restored ? restored : latest);
    if (restored)
        patch_set(revision, "status.restores", json_incref(json_at(restored, "spec.number")));
    edit_put(edit, revision, NULL);
    json_object_set_new(json_at(function, "status"), "latestRevision", json_integer(number));
    canaries_note_revision(function, restored != NULL);
    return 0;
}

/* Rules */

/* A source is one thing or another, so a patch replaces it rather than adding to it. Only an image
 * has parts that can change by themselves. */
static int before_patch(struct edit *edit, json_t *base)
{
    const json_t *source = json_at(edit->body, "spec.source");
    bool names_code = json_text_at(source, "digest", NULL) || json_at(source, "inline");
    if (json_object_size(source) > 0 && (names_code || !json_at(base, "spec.source.image")))
        json_object_del(json_at(base, "spec"), "source");
    return 0;
}

static int prepare(struct edit *edit, struct draft *draft)
{
    json_t *spec = json_at(draft->object, "spec");
    int r = json_at(spec, "source.inline") ? replace_inline_source(edit, spec) : 0;
    if (r < 0)
        return r;

    /* A new generation is what makes the executor try a failed load again. */
    draft->renew = has_failed(edit->old);
    if (!edit->old) {
        AUTO_FREE char *key = layout_uid_key(draft->object);
        transaction_put(edit->transaction, key, SLICE(""));
    }
    if (!same_revision_fields(spec, json_at(edit->old, "spec")))
        return add_revision(edit, draft->object, NULL);

    canaries_note_spec(draft->object, draft->renew);

    /* A build's outcome is final, so another try needs another revision. */
    AUTO_JSON json_t *latest = NULL;
    r = read_latest_revision(edit, &latest);
    if (r < 0 || !build_has_failed(revision_build_phase(latest)))
        return r;
    draft->renew = true;
    return add_revision(edit, draft->object, NULL);
}

static int remove_function(struct edit *edit)
{
    int r = triggers_remove_routes_of(edit);
    if (r < 0)
        return r;

    /* The function goes before its revisions, so that no watcher sees it without them. */
    AUTO_FREE char *function = layout_object_key(edit->kind, edit->namespace, edit->name);
    AUTO_FREE char *revisions = layout_revisions_prefix(edit->namespace, edit->name);
    AUTO_FREE char *ready = layout_ready_prefix(edit->namespace, edit->name);
    AUTO_FREE char *uid = layout_uid_key(edit->old);
    transaction_delete(edit->transaction, function);
    transaction_delete_prefix(edit->transaction, revisions);
    transaction_delete_prefix(edit->transaction, ready);
    transaction_delete(edit->transaction, uid);
    return 0;
}

const struct object_rules function_rules = {before_patch, prepare, remove_function};

/* Rollback */

/* Passes over copies of the serving revision, which undoing a failed deploy leaves behind: going
 * back to one would change nothing, however often it was tried. */
static int find_earlier_revision(struct edit *edit, int64_t serving, json_t **ret)
{
    AUTO_FREE char *prefix = layout_ready_prefix(edit->namespace, edit->name);
    AUTO_JSON json_t *present = NULL;
    const struct store_page *ready;
    int r = transaction_list(edit->transaction, prefix, &ready);
    if (r == 0 && serving > 0)
        r = read_revision(edit, serving, &present);
    if (r < 0)
        return r;

    for (size_t i = ready->count; i-- > 0;) {
        int64_t number = strtoll(ready->entries[i].key + strlen(prefix), NULL, 10);
        if (number >= serving)
            continue;
        AUTO_JSON json_t *earlier = NULL;
        r = read_revision(edit, number, &earlier);
        if (r < 0)
            return r;
        if (!same_revision_fields(json_at(earlier, "spec"), json_at(present, "spec"))) {
            *ret = take_ptr(&earlier);
            return 0;
        }
    }
    return edit_fail(edit, -ESTALE,
                     "function \"%s\" has no earlier revision that has ever been ready and differs "
                     "from the present one",
                     edit->name);
}

/* named is 0 if the caller leaves the choice to us. */
static int choose_revision(struct edit *edit, int64_t named, json_t **ret)
{
    if (named)
        return read_revision(edit, named, ret);
    int64_t serving = json_int_at(edit->old, "status.readyRevision", 0);
    if (serving > 0 && serving != json_int_at(edit->old, "status.latestRevision", 0))
        return read_revision(edit, serving, ret);
    return find_earlier_revision(edit, serving, ret);
}

static int plan_rollback(struct edit *edit)
{
    static const struct schema fields[] = {{"revision", SCHEMA_INTEGER, .min = 1}, {0}};
    static const struct schema schema = {.type = SCHEMA_RECORD, .fields = fields};

    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *revision = NULL;
    int r = edit_require_old(edit);
    if (r == 0)
        r = schema_check(&schema, edit->body, &request, &edit->fault);
    if (r == 0)
        r = choose_revision(edit, json_int_at(request, "revision", 0), &revision);
    if (r < 0)
        return r;

    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old), .renew = true};
    copy_revision_fields(json_at(draft.object, "spec"), json_at(revision, "spec"));
    r = add_revision(edit, draft.object, revision);
    return r < 0 ? r : edit_save(edit, &draft);
}

void functions_roll_back(const struct call *call)
{
    json_t *body;
    if (call->body.length == 0)
        edit_start(call, json_object(), plan_rollback);
    else if (call_json(call, &body))
        edit_start(call, body, plan_rollback);
}

/* Cancelling */

static int plan_cancel(struct edit *edit)
{
    AUTO_JSON json_t *latest = NULL;
    int r = edit_require_old(edit);
    if (r == 0)
        r = read_latest_revision(edit, &latest);
    if (r < 0)
        return r;
    if (!builds_cancel(edit, latest, "the build was cancelled"))
        return edit_fail(edit, -ESTALE, "function \"%s\" is not being built", edit->name);
    edit->answer = take_ptr(&latest);
    edit->change = EDIT_UPDATED;
    return 0;
}

void functions_cancel_build(const struct call *call)
{
    edit_start(call, NULL, plan_cancel);
}

/* Status */

/* Notes which revisions have ever been ready, for rollbacks. */
static int save_status(struct edit *edit, const struct draft *draft)
{
    int64_t ready = json_int_at(draft->object, "status.readyRevision", 0);
    if (ready > 0 && ready != json_int_at(edit->old, "status.readyRevision", 0)) {
        AUTO_FREE char *key = layout_ready_key(edit->namespace, edit->name, ready);
        transaction_put(edit->transaction, key, SLICE(""));
    }
    int r = outcomes_record(edit, draft->object, json_int_at(edit->body, "revision", 0));
    return r < 0 ? r : edit_save(edit, draft);
}

static int plan_status(struct edit *edit)
{
    int r = edit_require_old(edit);
    if (r < 0)
        return r;
    if (!json_is_object(json_at(edit->body, "status")))
        return fault_say(&edit->fault, "status", "must be a mapping");
    if (!json_equal(json_at(edit->body, "metadata.uid"), json_at(edit->old, "metadata.uid")))
        return edit_fail(edit, -ESTALE, "function \"%s\" has another uid", edit->name);

    json_t *status = NULL;
    if (status_schema_patch_function(json_at(edit->old, "status"), json_at(edit->body, "status"),
                                     &status, &edit->fault) < 0)
        return fault_within(&edit->fault, "status");
    json_object_set(status, "latestRevision", json_at(edit->old, "status.latestRevision"));
    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old)};
    json_object_set_new(draft.object, "status", status);
    canaries_note_report(edit->old, draft.object);
    edit->on_updated = canaries_audit_report;
    return save_status(edit, &draft);
}

void functions_patch_status(const struct call *call)
{
    json_t *body;
    if (call_json(call, &body))
        edit_start(call, body, plan_status);
}

/* Canaries */

static int plan_decision(struct edit *edit, int (*decide)(struct edit *edit, json_t *function))
{
    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old)};
    int r = edit_require_old(edit);
    if (r == 0)
        r = decide(edit, draft.object);
    return r < 0 ? r : save_status(edit, &draft);
}

static int plan_promote(struct edit *edit)
{
    return plan_decision(edit, canaries_promote);
}

static int plan_abort(struct edit *edit)
{
    return plan_decision(edit, canaries_abort);
}

/* A canary's outcome is final, like a build's, so that its revision's number says which is meant.
 */
static int plan_retry(struct edit *edit)
{
    int r = edit_require_old(edit);
    if (r < 0)
        return r;
    if (canary_status_read(edit->old).phase != CANARY_ROLLED_BACK)
        return edit_fail(edit, -ESTALE, "function \"%s\" has no canary that was rolled back",
                         edit->name);
    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old), .renew = true};
    r = add_revision(edit, draft.object, NULL);
    return r < 0 ? r : edit_save(edit, &draft);
}

void functions_promote_canary(const struct call *call)
{
    edit_start(call, NULL, plan_promote);
}

void functions_abort_canary(const struct call *call)
{
    edit_start(call, NULL, plan_abort);
}

void functions_retry_canary(const struct call *call)
{
    edit_start(call, NULL, plan_retry);
}
