#include "controller/edit.h"

#include "base/clock.h"
#include "base/random.h"
#include "controller/audit.h"
#include "controller/layout.h"
#include "controller/lookup.h"

void draft_release(struct draft *draft)
{
    json_decref(draft->object);
    free(draft->sealed);
}

int edit_read(struct edit *edit, enum kind_id kind, const char *namespace, const char *name,
              json_t **ret)
{
    AUTO_FREE char *key = layout_object_key(&kinds[kind], namespace, name);
    const struct store_entry *entry;
    int r = transaction_get(edit->transaction, key, &entry);
    if (r < 0)
        return r;
    if (entry)
        return layout_decode(entry->value, entry->revision, ret, &edit->fault.error);
    *ret = NULL;
    return 0;
}

int edit_require_old(struct edit *edit)
{
    if (edit->old)
        return 0;
    return lookup_report_missing(edit->kind, edit->namespace, edit->name, &edit->fault.error);
}

/* A random UUID. */
static json_t *new_uid(void)
{
    AUTO_FREE char *hex = random_hex(16);
    return json_sprintf("%.8s-%.4s-4%.3s-%c%.3s-%.12s", hex, hex + 8, hex + 13, "89ab"[hex[16] % 4],
                        hex + 17, hex + 20);
}

json_t *edit_new_object(const struct edit *edit, const struct kind *kind, const char *name,
                        json_t *spec)
{
    json_t *metadata = json_pack("{ss ss so ss si ss}", "name", name, "namespace", edit->namespace,
                                 "uid", new_uid(), "resourceVersion", "", "generation", 1,
                                 "creationTimestamp", timestamp_of(clock_wall_ms()).text);
    return json_pack("{ss ss so so s{}}", "apiVersion", API_VERSION, "kind", kind->name, "metadata",
                     metadata, "spec", spec, "status");
}

void edit_put(struct edit *edit, const json_t *object, const char *sealed)
{
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    AUTO_FREE char *key = layout_object_key(kind, json_text_at(object, "metadata.namespace", ""),
                                            json_text_at(object, "metadata.name", ""));
    AUTO_BUFFER struct buffer value = {0};
    layout_encode(&value, object, sealed);
    transaction_put(edit->transaction, key, buffer_slice(&value));
}

int edit_save(struct edit *edit, const struct draft *draft)
{
    json_t *object = draft->object;
    if (edit->old &&
        (draft->renew || !json_equal(json_at(object, "spec"), json_at(edit->old, "spec"))))
        json_object_set_new(json_at(object, "metadata"), "generation",
                            json_integer(json_int_at(edit->old, "metadata.generation", 0) + 1));

    edit->answer = json_incref(object);
    if (json_equal(object, edit->old)) {
        edit->change = EDIT_UNCHANGED;
        return 0;
    }
    edit->change = edit->old ? EDIT_UPDATED : EDIT_CREATED;
    edit_put(edit, object, draft->sealed);
    return 0;
}

static void forget_run(struct edit *edit)
{
    json_decref(take_ptr(&edit->old));
    json_decref(take_ptr(&edit->answer));
    edit->old_sealed = (struct slice){0};
    edit->change = EDIT_READ;
    edit->on_updated = NULL;
    edit->fault.field[0] = '\0';
}

static int read_old(struct edit *edit)
{
    AUTO_FREE char *key = layout_object_key(edit->kind, edit->namespace, edit->name);
    const struct store_entry *entry;
    int r = transaction_get(edit->transaction, key, &entry);
    if (r < 0 || !entry)
        return r;
    edit->old_sealed = layout_sealed(entry->value);
    return layout_decode(entry->value, entry->revision, &edit->old, &edit->fault.error);
}

static int run_plan(struct transaction *transaction, struct error *err, void *arg)
{
    struct edit *edit = arg;
    forget_run(edit);
    edit->transaction = transaction;

    int r = fence_check(&edit->fence, transaction, &edit->fault.error);
    if (r == 0)
        r = read_old(edit);
    if (r == 0)
        r = edit->plan(edit);
    if (edit->dry_run || edit->change == EDIT_UNCHANGED)
        transaction_discard(transaction);
    *err = edit->fault.error;
    return r;
}

static void release_parts(struct edit *edit)
{
    forget_run(edit);
    bundle_job_release(&edit->bundle);
    json_decref(edit->body);
    free(edit->fence.lease);
    free(edit->namespace);
    free(edit->name);
}

static void send_answer(const struct edit *edit, int64_t revision)
{
    static const char *const change_names[] = {
        [EDIT_UNCHANGED] = "unchanged",
        [EDIT_CREATED] = "created",
        [EDIT_UPDATED] = "updated",
        [EDIT_DELETED] = "deleted",
    };

    if (edit->change == EDIT_UPDATED && (edit->reply.identity.actor & BY_USERS))
        audit_remark_fields(edit->reply.request, edit->old, edit->answer);
    if (revision > 0)
        json_object_set_new(json_at(edit->answer, "metadata"), "resourceVersion",
                            layout_version(revision));
    call_answer(edit->reply.request, edit->change == EDIT_CREATED ? 201 : 200, edit->answer,
                change_names[edit->change]);
}

static void on_done(struct store_result *result, void *arg)
{
    struct edit *edit = arg;
    if (edit->on_updated && result->code == 0 && edit->change == EDIT_UPDATED && !edit->dry_run)
        edit->on_updated(edit);
    if (!reply_resume(&edit->reply, 0, NULL))
        return;
    if (result->code < 0)
        call_refuse(edit->reply.request, call_status_of(result->code), result->error.message,
                    edit->fault.field);
    else
        send_answer(edit, result->page.revision);
    reply_detach(&edit->reply);
}

static bool start_transaction(struct reply *reply)
{
    static const struct transaction_events events = {run_plan, on_done};

    struct edit *edit = CONTAINER_OF(reply, struct edit, reply);
    bool writes = !slice_equal(reply->request->method, SLICE("GET"));
    AUTO_FREE char *key = layout_object_key(edit->kind, edit->namespace, edit->name);
    transaction_start(edit->controller->transactions, writes ? key : NULL, &events, edit);
    return true;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct edit *edit = CONTAINER_OF(reply, struct edit, reply);
    release_parts(edit);
}

void edit_start(const struct call *call, json_t *body, edit_plan_fn *plan)
{
    static const struct reply_type type = {.fetch = start_transaction, .release = release};

    bool dry_run = false;
    struct fence fence;
    if (!call_flag(call, "dryRun", &dry_run) || !fence_read(call, &fence)) {
        json_decref(body);
        return;
    }
    if (dry_run)
        audit_unmark(call->request);
    struct edit *edit = xmalloc(sizeof *edit);
    *edit = (struct edit){
        .controller = call->controller,
        .kind = call->kind,
        .namespace = xstrdup(call->namespace),
        .name = xstrdup(call->name),
        .body = body,
        .dry_run = dry_run,
        .fence = fence,
        .plan = plan,
    };
    reply_start(&edit->reply, &type, call);
}

struct submission {
    struct edit edit;
    struct own_edit own;
};

static int plan_own(struct edit *edit)
{
    const struct own_edit *own = &CONTAINER_OF(edit, struct submission, edit)->own;
    return edit->old && own->only_adds ? 0 : own->plan(edit);
}

static void on_own_done(struct store_result *result, void *arg)
{
    AUTO_FREE struct submission *submission = CONTAINER_OF(arg, struct submission, edit);
    release_parts(&submission->edit);
    submission->own.done(result, submission->own.arg);
}

void edit_submit(struct controller *controller, const struct own_edit *own)
{
    static const struct transaction_events events = {run_plan, on_own_done};

    json_t *object = own->object;
    struct submission *submission = xmalloc(sizeof *submission);
    submission->own = *own;
    submission->edit = (struct edit){
        .controller = controller,
        .kind = kind_by_name(json_text_at(object, "kind", NULL)),
        .namespace = xstrdup(json_text_at(object, "metadata.namespace", DEFAULT_NAMESPACE)),
        .name = xstrdup(json_text_at(object, "metadata.name", "")),
        .body = json_incref(object),
        .plan = plan_own,
    };
    transaction_start(controller->transactions, NULL, &events, &submission->edit);
}
