#include "cli/plan.h"

#include "base/text.h"
#include "cli/entry.h"
#include "cli/manifests_import.h"
#include "cli/output.h"
#include "cli/runtimes.h"
#include "cli/write.h"
#include "model/selector.h"

enum { MOST_BUNDLES_OPEN = 100 };

const struct flag plan_flags[] = {
    {"file", "FILE_OR_DIR", "Manifests in YAML or JSON; - for standard input", .letter = 'f',
     .repeats = true},
    {"prune", .help = "Also delete what the selector picks and no manifest declares"},
    {"selector", "KEY=VALUE,...", "The labels of what --prune may delete", .letter = 'l'},
    {0},
};

static const char *const change_names[] = {
    [CHANGE_UNKNOWN] = "stored",
    [CHANGE_NONE] = "unchanged",
    [CHANGE_CREATE] = "created",
    [CHANGE_UPDATE] = "updated",
};

const char *change_name(enum change change)
{
    return change_names[change];
}

char *reference_describe(const struct session *session, struct reference reference)
{
    bool away =
        !kind_is_shared(reference.kind) && !text_equal(reference.namespace, session->namespace);
    return xasprintf("%s %s%s%s", reference.kind->singular, away ? reference.namespace : "",
                     away ? "/" : "", reference.name);
}

/* Functions */

static void add_declared_runtimes(const struct manifests *manifests, const char *namespace,
                                  json_t *runtimes)
{
    for (size_t i = 0; i < manifests->count; i++) {
        const struct item *item = manifests->items[i];
        if (item->reference.kind->id != KIND_RUNTIME)
            continue;
        const json_t *present = json_object_get(runtimes, item->reference.name);
        bool shadowed = present && text_equal(reference_of(present).namespace, namespace);
        if (text_equal(item->reference.namespace, namespace) ||
            (text_equal(item->reference.namespace, DEFAULT_NAMESPACE) && !shadowed))
            json_object_set(runtimes, item->reference.name, item->object);
    }
}

static int learn_runtimes(struct session *session, struct apply_plan *plan, const char *namespace,
                          struct error *err)
{
    if (json_object_get(plan->runtimes, namespace))
        return 0;
    json_t *runtimes;
    int r = runtimes_fetch(session, namespace, &runtimes, err);
    if (r < 0)
        return r;
    add_declared_runtimes(&plan->manifests, namespace, runtimes);
    json_object_set_new(plan->runtimes, namespace, runtimes);
    return 0;
}

/* Functions with equal keys share their code, which is packed once. The caller frees it. */
static char *code_key(const struct item *item, const char *rules)
{
    if (!item->source) {
        AUTO_BUFFER struct buffer parts = {0};
        json_append(&parts, json_at(item->object, "spec.source.parts"));
        return xasprintf("%s %s", item->reference.namespace, digest_of(buffer_slice(&parts)).text);
    }
    /* A lone file is deployed under the name that it is given, even if that is a link's. */
    AUTO_FREE char *real = realpath(item->source, NULL);
    return xasprintf("%s %s %s %s", item->reference.namespace, real ? real : item->source,
                     basename(item->source), rules);
}

static int find_code(struct session *session, struct apply_plan *plan, struct item *item,
                     const json_t *runtime, struct error *err)
{
    AUTO_BUFFER struct buffer rules = {0};
    if (item->source && !json_bool_at(item->object, "spec.build.skip", false))
        runtime_append_ignored(&rules, runtime, item->source);

    AUTO_FREE char *key = code_key(item, buffer_string(&rules));
    item->code = map_get(&plan->codes, slice_of(key));
    if (item->code)
        return 0;
    const char *namespace = item->reference.namespace;
    const json_t *parts = json_at(item->object, "spec.source.parts");
    int r = parts ? code_pack_parts(session, namespace, parts, &item->code, err)
                  : code_pack(session, namespace, item->source, buffer_string(&rules), &item->code,
                              err);
    if (r < 0)
        return r;
    map_put(&plan->codes, slice_of(key), item->code);
    if (item->code->on_server || map_size(&plan->codes) > MOST_BUNDLES_OPEN)
        close_fd(&item->code->bundle);
    return 0;
}

/* Puts a digest in place of the path or parts, and names the handler if it is an unusual one. */
static int resolve_source(struct session *session, struct apply_plan *plan, struct item *item,
                          const json_t *stored, struct error *err)
{
    AUTO_JSON json_t *runtimes =
        runtimes_for_style(stored, json_text_at(item->object, "spec.style", NULL));
    struct entry_wish wish = {json_text_at(item->object, "spec.runtime", NULL),
                              json_text_at(item->object, "spec.handler", NULL)};
    struct entry entry = {0};
    int r = find_code(session, plan, item, json_object_get(runtimes, wish.runtime), err);
    if (r == 0)
        r = entry_find(item->code, runtimes, wish, &entry, err);
    if (r < 0)
        return r;

    AUTO_FREE char *handler = entry.handler;
    if (handler && !text_equal(handler, json_text_at(entry.runtime, "spec.handler", NULL)))
        patch_set(item->object, "spec.handler", json_text(slice_of(handler)));
    patch_set(item->object, "spec.source", json_pack("{ss}", "digest", item->code->digest.text));
    return 0;
}

static int prepare_function(struct session *session, struct apply_plan *plan, struct item *item,
                            struct error *err)
{
    int r = learn_runtimes(session, plan, item->reference.namespace, err);
    if (r < 0)
        return r;
    const json_t *runtimes = json_object_get(plan->runtimes, item->reference.namespace), *runtime;
    const char *name = json_text_at(item->object, "spec.runtime", "");
    const char *source_field = item->source ? "spec.source.path" : "spec.source.parts";

    if (runtimes_find(runtimes, name, &runtime, err) < 0)
        manifests_report(&plan->manifests, item, "spec.runtime", err->message);
    else if (runtime_check_style(runtime, json_text_at(item->object, "spec.style", NULL), err) < 0)
        manifests_report(&plan->manifests, item, "spec.style", err->message);
    else if (json_at(item->object, source_field) &&
             resolve_source(session, plan, item, runtimes, err) < 0)
        manifests_report(&plan->manifests, item, source_field, err->message);
    return 0;
}

/* The Config gets the digest of its source, which is uploaded though no function may run it yet. */
static void prepare_config(struct session *session, struct apply_plan *plan, struct item *item)
{
    struct error err;
    if (find_code(session, plan, item, NULL, &err) < 0) {
        manifests_report(&plan->manifests, item, "spec.source.parts", err.message);
        return;
    }
    json_object_del(json_at(item->object, "spec"), "source");
    patch_set(item->object, "spec.data.digest", json_string(item->code->digest.text));
}

/* Asking the server */

void plan_send_item(struct session *session, const struct item *item, const char *query,
                    client_done_fn *done, void *ticket)
{
    AUTO_FREE char *path = reference_path(item->reference, query);
    struct client_request request = {.method = "PUT", .path = path, .json = item->object};
    client_send(session->client, &request, done, ticket);
}

void plan_take_reply(struct apply_plan *plan, struct item *item, const struct client_reply *reply)
{
    if (reply->result < 0) {
        manifests_report(&plan->manifests, item, json_text_at(reply->json, "field", ""),
                         reply->error.message);
        return;
    }
    json_decref(item->after);
    item->after = json_incref(reply->json);
    for (size_t i = 0; i < ARRAY_LEN(change_names); i++)
        if (text_equal(json_text_at(reply->headers, "kaon-change", ""), change_names[i]))
            item->change = (enum change)i;
}

/* The server cannot judge what needs code, a runtime or a type that it does not have yet. */
static bool server_can_judge(const struct apply_plan *plan, const struct item *item)
{
    if (item->reference.kind->id == KIND_TRIGGER)
        return !plan_changes_type_of(plan, item);
    if (item->reference.kind->id != KIND_FUNCTION)
        return true;
    const json_t *runtimes = json_object_get(plan->runtimes, item->reference.namespace);
    const json_t *runtime =
        json_object_get(runtimes, json_text_at(item->object, "spec.runtime", ""));
    const struct item *declared = manifests_find(&plan->manifests, reference_of(runtime));
    return (!item->code || item->code->on_server) && (!declared || declared->change == CHANGE_NONE);
}

/* One round of calls over the items that do, or do not, depend on others. */
struct round {
    struct apply_plan *plan;
    bool dependents;
};

static bool is_dependent(const struct item *item)
{
    return item->reference.kind->id == KIND_FUNCTION || item->reference.kind->id == KIND_TRIGGER;
}

static bool send_trial(struct session *session, size_t index, client_done_fn *done, void *ticket,
                       void *arg)
{
    const struct round *round = arg;
    const struct item *item = round->plan->manifests.items[index];
    if (item->failed || is_dependent(item) != round->dependents ||
        !server_can_judge(round->plan, item))
        return false;
    plan_send_item(session, item, "?dryRun=true", done, ticket);
    return true;
}

static void take_trial(size_t index, const struct client_reply *reply, void *arg)
{
    const struct round *round = arg;
    struct item *item = round->plan->manifests.items[index];
    /* Whoever holds a route now may give it up in this very plan: see plan_check_routes. */
    if (reply->result != -ESTALE || item->reference.kind->id != KIND_TRIGGER)
        plan_take_reply(round->plan, item, reply);
}

static bool send_lookup(struct session *session, size_t index, client_done_fn *done, void *ticket,
                        void *arg)
{
    const struct item *item = ((struct manifests *)arg)->items[index];
    if (item->failed || item->change == CHANGE_NONE || item->change == CHANGE_CREATE)
        return false;
    AUTO_FREE char *path = reference_path(item->reference, "");
    client_send(session->client, &(struct client_request){.path = path}, done, ticket);
    return true;
}

static void take_lookup(size_t index, const struct client_reply *reply, void *arg)
{
    struct item *item = ((struct manifests *)arg)->items[index];
    if (reply->result < 0 && reply->result != -ENOENT)
        manifests_report(arg, item, "", reply->error.message);
    item->before = reply->result == 0 ? json_incref(reply->json) : NULL;
    item->change = item->before ? CHANGE_UPDATE : CHANGE_CREATE;
    if (!item->after)
        item->after = json_incref(item->object);
}

static int ask_server(struct session *session, struct apply_plan *plan, struct error *err)
{
    struct manifests *manifests = &plan->manifests;
    for (size_t i = 0; i < manifests->count; i++)
        if (manifests->items[i]->reference.kind->id == KIND_CONFIG &&
            json_at(manifests->items[i]->object, "spec.source"))
            prepare_config(session, plan, manifests->items[i]);

    struct round round = {.plan = plan};
    struct batch trials = {manifests->count, send_trial, take_trial, &round};
    int r = session_run_batch(session, &trials, err);

    for (size_t i = 0; i < manifests->count && r == 0; i++)
        if (manifests->items[i]->reference.kind->id == KIND_FUNCTION)
            r = prepare_function(session, plan, manifests->items[i], err);
    if (r == 0)
        r = plan_check_triggers(session, plan, err);
    round.dependents = true;
    if (r == 0)
        r = session_run_batch(session, &trials, err);

    struct batch lookups = {manifests->count, send_lookup, take_lookup, manifests};
    return r < 0 ? r : session_run_batch(session, &lookups, err);
}

/* Pruning */

static int find_pruned_in(struct session *session, struct apply_plan *plan, struct reference all,
                          const char *selector, struct error *err)
{
    AUTO_BUFFER struct buffer query = {0};
    client_add_parameter(&query, "labelSelector", selector);
    AUTO_FREE char *path = reference_path(all, buffer_string(&query));
    AUTO_JSON json_t *list = NULL;
    int r = session_list(session, path, &list, err);

    size_t i;
    json_t *object;
    json_array_foreach(json_at(list, "items"), i, object)
        if (!manifests_find(&plan->manifests, reference_of(object)))
            json_array_append(plan->pruned, object);
    return r;
}

/* Looks only in the namespaces that the manifests speak of. A shared kind speaks of none, and is
 * looked at once. */
static int find_pruned(struct session *session, struct apply_plan *plan, const char *selector,
                       struct error *err)
{
    AUTO_MAP struct map namespaces = {0};
    for (size_t i = 0; i < plan->manifests.count; i++) {
        struct reference declared = plan->manifests.items[i]->reference;
        if (!kind_is_shared(declared.kind))
            map_put(&namespaces, slice_of(declared.namespace), plan);
    }

    int r = 0;
    for (int id = KIND_COUNT - 1; id >= 0; id--) {
        const struct kind *kind = &kinds[id];
        if (r == 0 && kind_is_shared(kind))
            r = find_pruned_in(session, plan, (struct reference){kind, DEFAULT_NAMESPACE}, selector,
                               err);
        MAP_FOR_EACH(namespace, &namespaces)
            if (r == 0 && kind->spec && !kind_is_shared(kind))
                r = find_pruned_in(session, plan, (struct reference){kind, namespace->key},
                                   selector, err);
    }
    return r;
}

static int check_flags(const struct arguments *arguments, struct error *err)
{
    const char *selector = arguments_value(arguments, "selector", "");
    if (!arguments_has(arguments, "file"))
        return usage_error(err, "name the manifests with -f FILE_OR_DIR");
    if (arguments_has(arguments, "prune") != (slice_trim(slice_of(selector)).length > 0))
        return usage_error(err, "--prune and --selector go together, so that only what is "
                                "labelled as yours can be deleted");
    return selector_check(selector, err) < 0 ? WRONG_USAGE : 0;
}

static int gather(struct session *session, const struct arguments *arguments,
                  const struct apply_input *input, struct apply_plan *plan, struct error *err)
{
    struct manifests *manifests = &plan->manifests;
    manifests->namespace = session->namespace;
    manifests->only_there = arguments_has(arguments, "namespace");
    size_t i;
    json_t *value;
    json_array_foreach(input->files, i, value)
        manifests_read(manifests, json_string_value(value));
    json_array_foreach(input->objects, i, value)
        manifests_add(manifests, value, (struct place){0}, NULL);

    if (manifests->count + manifests->faults + manifests->foreign_items.length == 0)
        return error_say(err, -ENOENT, "no objects were found in %s",
                         json_text_at(json_array_get(input->files, 0), "", "what was given"));
    return manifests_import(manifests, session, arguments, input->prune, plan->pruned, err);
}

int plan_make_given(struct session *session, const struct arguments *arguments,
                    const struct apply_input *input, struct apply_plan *plan, struct error *err)
{
    plan->pruned = json_array();
    plan->runtimes = json_object();
    int r = gather(session, arguments, input, plan, err);
    if (r == 0)
        r = ask_server(session, plan, err);
    if (r == 0 && input->prune)
        r = find_pruned(session, plan, input->prune, err);
    if (r == 0)
        r = plan_check_routes(session, plan, err);

    size_t faults = plan->manifests.faults;
    if (r == 0 && faults)
        return error_say(err, -EINVAL, "%s; nothing was changed",
                         counted((int64_t)faults, "problem").text);
    return r;
}

int plan_make(struct session *session, const struct arguments *arguments, struct apply_plan *plan,
              struct error *err)
{
    int r = check_flags(arguments, err);
    if (r < 0)
        return r;
    AUTO_JSON json_t *files = json_array();
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (text_equal(arguments->flags[i].flag->name, "file"))
            json_array_append_new(files, json_string_nocheck(arguments->flags[i].value));
    struct apply_input input = {.files = files};
    if (arguments_has(arguments, "prune"))
        input.prune = arguments_value(arguments, "selector", NULL);
    return plan_make_given(session, arguments, &input, plan, err);
}

void plan_release(struct apply_plan *plan)
{
    MAP_FOR_EACH(entry, &plan->codes)
        code_free(&(struct code *){entry->value});
    map_release(&plan->codes);
    json_decref(plan->pruned);
    json_decref(plan->runtimes);
    manifests_release(&plan->manifests);
}
