#include "cli/apply.h"

#include "base/text.h"
#include "cli/canary.h"
#include "cli/imports.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/plan.h"
#include "cli/trigger_wait.h"
#include "compat/import.h"

struct application {
    struct session *session;
    struct apply_plan *plan;
    bool quiet, forgiving;
    size_t forgiven;   /* how many of the faults */
    enum kind_id kind; /* being written */
    json_t *displaced; /* an array of the triggers whose routes another still held */
};

static void tell(const struct application *application, struct reference reference,
                 const char *what)
{
    AUTO_FREE char *object = reference_describe(application->session, reference);
    if (!application->quiet)
        print("%s %s", object, what);
}

static void print_dry_run(const struct application *application)
{
    const struct apply_plan *plan = application->plan;
    for (size_t i = 0; i < plan->manifests.count; i++) {
        const struct item *item = plan->manifests.items[i];
        AUTO_FREE char *what = xasprintf("%s (dry run)", change_name(item->change));
        tell(application, item->reference, what);
    }
    for (size_t i = 0; i < json_array_size(plan->pruned); i++)
        tell(application, reference_of(json_array_get(plan->pruned, i)), "deleted (dry run)");
}

/* Writing a function that failed to load has it tried again, even if nothing about it changes. */
static bool needs_writing(const struct item *item)
{
    return item->change != CHANGE_NONE ||
           (item->reference.kind->id == KIND_FUNCTION && outcome_of(item->after) == OUTCOME_FAILED);
}

static bool send_write(struct session *session, size_t index, client_done_fn *done, void *ticket,
                       void *arg)
{
    const struct application *application = arg;
    const struct item *item = application->plan->manifests.items[index];
    if (item->reference.kind->id != application->kind)
        return false;
    if (!needs_writing(item)) {
        tell(application, item->reference, change_name(item->change));
        return false;
    }
    plan_send_item(session, item, "", done, ticket);
    return true;
}

static void take_write(size_t index, const struct client_reply *reply, void *arg)
{
    struct application *application = arg;
    struct item *item = application->plan->manifests.items[index];
    if (reply->result == -ESTALE && application->kind == KIND_TRIGGER) {
        json_array_append(application->displaced, item->object);
        return;
    }
    plan_take_reply(application->plan, item, reply);
    if (!item->failed)
        tell(application, item->reference, change_name(item->change));
}

static int write_all(struct application *application, struct error *err)
{
    struct apply_plan *plan = application->plan;
    int r = 0;
    MAP_FOR_EACH(entry, &plan->codes)
        if (r == 0)
            r = code_upload(application->session, entry->value, err);

    struct batch batch = {plan->manifests.count, send_write, take_write, application};
    for (application->kind = 0; application->kind < KIND_COUNT && r == 0; application->kind++)
        r = session_run_batch(application->session, &batch, err);
    return r;
}

static int await_functions(struct application *application, struct error *err)
{
    struct manifests *manifests = &application->plan->manifests;
    AUTO_JSON json_t *functions = json_array();
    for (size_t i = 0; i < manifests->count; i++)
        if (manifests->items[i]->reference.kind->id == KIND_FUNCTION &&
            !manifests->items[i]->failed)
            json_array_append(functions, manifests->items[i]->after);
    int r = outcome_await(application->session, functions, NULL, err);

    size_t i;
    json_t *function;
    json_array_foreach(functions, i, function) {
        canary_advise(function);
        if (outcome_of(function) != OUTCOME_FAILED)
            continue;
        AUTO_FREE char *reason = outcome_explain(function);
        manifests_report(manifests, manifests_find(manifests, reference_of(function)), "", reason);
        application->forgiven += application->forgiving;
    }
    return r;
}

/* In Kubernetes a pod waits for its Secrets and ConfigMaps, so scripts make them in any order. */
static int retry_users_of_imports(struct application *application, struct error *err)
{
    const struct manifests *manifests = &application->plan->manifests;
    AUTO_JSON json_t *values = json_array();
    for (size_t i = 0; i < manifests->count; i++) {
        const struct item *item = manifests->items[i];
        const json_t *labels = json_at(item->object, "metadata.labels");
        if (item->change != CHANGE_NONE && !item->failed &&
            text_equal(json_text_at(labels, LABEL_IMPORTED_FROM, NULL), "kubernetes"))
            json_array_append(values, item->object);
    }
    return manifests->faults ? 0 : outcome_retry_users(application->session, values, err);
}

static int await_values(struct application *application, struct error *err)
{
    const struct manifests *manifests = &application->plan->manifests;
    AUTO_JSON json_t *changed = json_array();
    for (size_t i = 0; i < manifests->count; i++) {
        const struct item *item = manifests->items[i];
        enum kind_id kind = item->reference.kind->id;
        if ((kind == KIND_SECRET || kind == KIND_CONFIG) && item->change == CHANGE_UPDATE)
            json_array_append(changed, item->object);
    }
    return outcome_await_values(application->session, changed, err);
}

static int await_triggers(struct application *application, struct error *err)
{
    const struct manifests *manifests = &application->plan->manifests;
    AUTO_JSON json_t *changed = json_array();
    for (size_t i = 0; i < manifests->count; i++) {
        const struct item *item = manifests->items[i];
        if (item->reference.kind->id == KIND_TRIGGER && !item->failed && needs_writing(item))
            json_array_append(changed, item->after);
    }
    return triggers_await(application->session, changed, err);
}

static bool send_delete(struct session *session, size_t index, client_done_fn *done, void *ticket,
                        void *arg)
{
    const struct application *application = arg;
    const json_t *object = json_array_get(application->plan->pruned, index);
    struct reference reference = reference_of(object);
    if (reference.kind->id != application->kind)
        return false;
    AUTO_FREE char *path = reference_path(reference, "");
    struct client_request request = {.method = "DELETE", .path = path};
    client_send(session->client, &request, done, ticket);
    return true;
}

static void take_delete(size_t index, const struct client_reply *reply, void *arg)
{
    struct application *application = arg;
    struct reference reference = reference_of(json_array_get(application->plan->pruned, index));
    if (reply->result == 0 || reply->result == -ENOENT) {
        tell(application, reference, "deleted");
        return;
    }
    note("cannot delete %s %s: %s", reference.kind->singular, reference.name, reply->error.message);
    application->plan->manifests.faults++;
}

static int prune(struct application *application, struct error *err)
{
    size_t count = json_array_size(application->plan->pruned);
    if (count && application->plan->manifests.faults) {
        note("Nothing is pruned, since what was to replace it has not all been applied.");
        return 0;
    }
    struct batch batch = {count, send_delete, take_delete, application};
    int r = 0;
    for (int id = KIND_COUNT - 1; id >= 0 && r == 0; id--) {
        application->kind = (enum kind_id)id;
        r = session_run_batch(application->session, &batch, err);
    }
    return r;
}

static int call_on(struct session *session, const char *method, const json_t *object,
                   const json_t *body, struct error *err)
{
    AUTO_FREE char *path = reference_path(reference_of(object), "");
    struct client_request request = {.method = method, .path = path, .json = body};
    return session_call(session, &request, NULL, NULL, err);
}

/* Pruning has freed most of these routes. Triggers that swap theirs must all let go first. */
static void place_displaced(struct application *application)
{
    struct manifests *manifests = &application->plan->manifests;
    struct session *session = application->session;
    struct error err;
    size_t i;
    json_t *trigger;
    json_array_foreach(application->displaced, i, trigger)
        if (call_on(session, "PUT", trigger, trigger, &err) == -ESTALE && !manifests->faults)
            call_on(session, "DELETE", trigger, NULL, &err);

    json_array_foreach(application->displaced, i, trigger) {
        struct item *item = manifests_find(manifests, reference_of(trigger));
        if (call_on(session, "PUT", trigger, trigger, &err) < 0)
            manifests_report(manifests, item, "spec.config", err.message);
        else
            tell(application, item->reference, change_name(item->change));
    }
}

static int carry_out(struct application *application, struct error *err)
{
    int r = write_all(application, err);
    if (r == 0)
        r = await_functions(application, err);
    if (r == 0)
        r = retry_users_of_imports(application, err);
    if (r == 0)
        r = prune(application, err);
    if (r < 0)
        return r;
    place_displaced(application);
    r = session_sync(application->session, err);
    if (r == 0)
        r = await_values(application, err);
    if (r == 0)
        r = await_triggers(application, err);

    size_t faults = application->plan->manifests.faults;
    if (r == 0 && faults > application->forgiven)
        return error_say(err, -EINVAL, "%zu %s failed; the others were applied", faults,
                         faults == 1 ? "object" : "objects");
    return r;
}

static int follow_plan(struct session *session, struct apply_plan *plan,
                       const struct apply_input *input, struct error *err)
{
    AUTO_JSON json_t *displaced = json_array();
    struct application application = {
        .session = session,
        .plan = plan,
        .quiet = input->quiet,
        .forgiving = input->forgiving,
        .displaced = displaced,
    };
    if (!input->dry_run)
        return carry_out(&application, err);
    print_dry_run(&application);
    return 0;
}

int apply(struct session *session, const struct arguments *arguments, struct error *err)
{
    AUTO_PLAN struct apply_plan plan = {0};
    struct apply_input input = {.dry_run = arguments_has(arguments, "dry-run")};
    int r = plan_make(session, arguments, &plan, err);
    return r < 0 ? r : follow_plan(session, &plan, &input, err);
}

int apply_given(struct session *session, const struct arguments *arguments,
                const struct apply_input *input, struct error *err)
{
    AUTO_PLAN struct apply_plan plan = {0};
    int r = plan_make_given(session, arguments, input, &plan, err);
    return r < 0 ? r : follow_plan(session, &plan, input, err);
}

static int run_apply(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = session_open(arguments, &session, err);
    return r < 0 ? r : apply(session, arguments, err);
}

static const struct flag apply_flags[] = {
    {"dry-run", .help = "Check, and say what would change, but change nothing"},
    {0},
};

const struct command apply_command = {
    .name = "apply",
    .summary = "Make the server match manifests",
    .details =
        "Every manifest is checked before any is written. Each object becomes exactly what\n"
        "its manifest says. The command returns when the functions have loaded and every\n"
        "router serves them. Fission's and Kubeless's objects are taken too, as are Kubernetes\n"
        "Secrets and ConfigMaps.",
    .example = "kaon apply -f app.yaml --prune --selector team=shop",
    .flags = {plan_flags, apply_flags, import_flags, session_flags},
    .run = run_apply,
};
