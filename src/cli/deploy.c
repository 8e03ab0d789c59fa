#include "cli/deploy.h"

#include <sys/stat.h>

#include "base/random.h"
#include "base/text.h"
#include "cli/absence.h"
#include "cli/canary.h"
#include "cli/canary_flags.h"
#include "cli/entry.h"
#include "cli/function_flags.h"
#include "cli/handler.h"
#include "cli/image_flags.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/revisions.h"
#include "cli/routes.h"
#include "cli/runtimes.h"
#include "cli/triggers.h"
#include "cli/write.h"
#include "model/image.h"
#include "model/patch.h"

enum { CACHE_KEY_BYTES = 8 };

/* All that is known and decided before the first write. */
struct plan {
    json_t *function, *trigger;             /* as stored, or NULL */
    json_t *function_patch, *trigger_patch; /* the latter is NULL without --route */
    struct code *code;                      /* NULL without a path */
    bool drop_route;
};

static void release_plan(struct plan *plan)
{
    json_decref(plan->function);
    json_decref(plan->trigger);
    json_decref(plan->function_patch);
    json_decref(plan->trigger_patch);
    code_free(&plan->code);
}

/* What the function has now, unless this deploy unsets it. */
static const char *kept(const struct plan *plan, const char *field)
{
    return json_at(plan->function_patch, field) ? NULL : json_text_at(plan->function, field, NULL);
}

/* A handler such as app.run is the user's own choice, and app.handler only ours. */
static bool is_chosen(const char *handler, const json_t *runtime)
{
    const char *usual = json_text_at(runtime, "spec.handler", "");
    return handler &&
           !(handler_is_needed(runtime) && text_equal(strrchr(handler, '.'), strrchr(usual, '.')));
}

/* A runtime and handler that are not named stay while the new files still fit them. Once they do
 * not, a handler of the user's own choosing is missed rather than replaced. */
static int find_entry(const struct plan *plan, const json_t *runtimes, struct entry *ret,
                      struct error *err)
{
    const char *named_runtime = json_text_at(plan->function_patch, "spec.runtime", NULL);
    const char *named_handler = json_text_at(plan->function_patch, "spec.handler", NULL);
    const char *runtime = named_runtime ? named_runtime : kept(plan, "spec.runtime");
    const json_t *before =
        json_object_get(runtimes, json_text_at(plan->function, "spec.runtime", ""));

    const char *handler = named_handler ? named_handler : kept(plan, "spec.handler");
    bool chosen = named_handler || is_chosen(handler, before);
    const char *required = chosen ? handler : NULL;
    bool same_runtime = runtime && json_object_get(runtimes, runtime) == before;

    const struct entry_wish wishes[] = {
        {runtime, same_runtime ? handler : required, !named_runtime, .handler_is_old = !chosen},
        {runtime, required, .runtime_is_old = !named_runtime},
        {named_runtime, required},
    };
    int r = -ENOENT;
    for (size_t i = 0; i < ARRAY_LEN(wishes) && r == -ENOENT; i++)
        r = entry_find(plan->code, runtimes, wishes[i], ret, err);
    return r;
}

/* What to leave out depends on the runtime, which is told from what is left. So the first packing
 * leaves out what any runtime would, and it is seldom that a second has to put some back. */
static int pack_code(struct session *session, const char *path, const json_t *runtimes,
                     struct plan *plan, struct entry *ret, struct error *err)
{
    AUTO_JSON json_t *function = patch_merge(plan->function, plan->function_patch);
    const json_t *skip = json_at(function, "spec.build.skip");
    bool builds = !json_is_true(skip) && !text_equal(json_string_value(skip), "true");

    AUTO_BUFFER struct buffer rules = {0};
    if (builds)
        runtimes_append_ignored(&rules, runtimes, path);
    int r = code_pack(session, session->namespace, path, buffer_string(&rules), &plan->code, err);
    if (r == 0)
        r = find_entry(plan, runtimes, ret, err);
    if (r < 0 || !builds)
        return r;

    rules.length = 0;
    runtime_append_ignored(&rules, ret->runtime, path);
    if (text_equal(buffer_string(&rules), plan->code->rules))
        return 0;
    code_free(&plan->code);
    return code_pack(session, session->namespace, path, buffer_string(&rules), &plan->code, err);
}

static int plan_code(struct session *session, const char *path, struct plan *plan,
                     struct error *err)
{
    AUTO_JSON json_t *stored = NULL;
    int r = runtimes_fetch(session, session->namespace, &stored, err);
    if (r < 0)
        return r;

    json_t *patch = plan->function_patch;
    const char *style = json_text_at(patch, "spec.style", kept(plan, "spec.style"));
    AUTO_JSON json_t *runtimes = runtimes_for_style(stored, style);
    struct entry entry = {0};
    r = pack_code(session, path, runtimes, plan, &entry, err);
    AUTO_FREE char *handler = entry.handler;
    if (r < 0)
        return r;

    patch_set(patch, "spec.runtime", json_string(reference_of(entry.runtime).name));
    patch_set(patch, "spec.handler", handler ? json_text(slice_of(handler)) : json_null());
    patch_set(patch, "spec.source.digest", json_string(plan->code->digest.text));
    return runtime_check_style(entry.runtime, style, err);
}

/* Runs before the code is packed, so that a mistyped flag is refused at once. */
static int check_settings(const struct plan *plan, bool has_path, struct error *err)
{
    AUTO_JSON json_t *function = patch_merge(plan->function, plan->function_patch);
    AUTO_JSON json_t *draft = json_deep_copy(function);
    if (has_path)
        patch_set(draft, "spec.source", json_pack("{ss}", "path", "."));
    if (!json_at(draft, "spec.runtime"))
        patch_set(draft, "spec.runtime", json_string("undecided"));

    AUTO_JSON json_t *tidy = NULL;
    struct fault fault;
    if (kind_check_object(draft, OBJECT_FROM_MANIFEST, &tidy, &fault) == 0)
        return 0;
    const struct flag *flag = function_flag_for(fault.field);
    flag = flag ? flag : image_flag_for(fault.field);
    flag = flag ? flag : canary_flag_for(fault.field);
    if (!flag)
        return usage_error(err, "%s", fault.error.message);
    return usage_error(err, "--%s%s", flag->name, fault.error.message + strlen(flag->field));
}

static bool calls_only(const json_t *trigger, const char *function)
{
    const json_t *targets = json_at(trigger, "spec.functions");
    return trigger_is_route(trigger) && json_array_size(targets) == 1 &&
           slice_equal(target_function(json_array_get(targets, 0)), slice_of(function));
}

static int plan_route(struct session *session, const struct deployment *deployment,
                      struct plan *plan, struct error *err)
{
    const char *name = deployment->name;
    struct reference reference = session_refer(session, KIND_TRIGGER, name);
    int r = session_find(session, reference, &plan->trigger, err);
    if (r < 0)
        return r;
    if (plan->trigger && !calls_only(plan->trigger, name)) {
        if (deployment->route)
            return error_say(err, -EEXIST,
                             "--route keeps a trigger named %s, but that one serves something "
                             "else: use \"kaon trigger set\" with another name",
                             name);
        json_decref(take_ptr(&plan->trigger));
    }
    if (!deployment->route) {
        plan->drop_route = plan->trigger && arguments_unset(deployment->arguments, "route");
        return 0;
    }

    json_t *patch = plan->trigger_patch = patch_new(reference);
    patch_set_key(patch, "metadata.annotations", SLICE(ANNOTATION_ROUTE_OF), json_string(name));
    patch_set(patch, "spec",
              json_pack("{ss s[s] s{so sn sn}}", "type", "http", "functions", name, "config",
                        "prefix", json_text(slice_of(deployment->route)), "path", "methods"));
    r = write_patch(session, patch, WRITE_DRY_RUN, NULL, err);
    return r < 0 ? error_wrap(err, r, "--route %s", deployment->route) : 0;
}

static int make_plan(struct session *session, const struct deployment *deployment,
                     struct plan *plan, struct error *err)
{
    struct reference reference = session_refer(session, KIND_FUNCTION, deployment->name);
    int r = session_find(session, reference, &plan->function, err);
    if (r < 0)
        return r;
    if (!plan->function && !deployment->path && !arguments_has(deployment->arguments, "image")) {
        AUTO_FREE char *nearest = absence_nearest(session, reference);
        error_say(err, -ENOENT, "there is no function %s in namespace %s: give a PATH to create it",
                  reference.name, reference.namespace);
        error_suggest(err, nearest);
        return -ENOENT;
    }

    plan->function_patch = patch_new(reference);
    r = canary_flags_apply(deployment->arguments, plan->function, plan->function_patch, err);
    if (r == 0)
        r = function_flags_apply(deployment->arguments, plan->function, plan->function_patch, err);
    if (arguments_has(deployment->arguments, "reinstall")) {
        AUTO_FREE char *key = random_hex(CACHE_KEY_BYTES);
        patch_set(plan->function_patch, "spec.build.cacheKey", json_string(key));
    }
    if (r == 0)
        r = image_flags_apply(deployment->arguments, deployment->path != NULL, plan->function,
                              plan->function_patch, err);
    if (r == 0)
        r = check_settings(plan, deployment->path != NULL, err);
    if (r == 0)
        r = plan_route(session, deployment, plan, err);
    if (r == 0 && deployment->path)
        r = plan_code(session, deployment->path, plan, err);
    return r;
}

static int write_route(struct session *session, struct plan *plan, struct error *err)
{
    AUTO_JSON json_t *stored = take_ptr(&plan->trigger);
    if (plan->trigger_patch)
        return write_patch(session, plan->trigger_patch, WRITE_FOR_REAL, &plan->trigger, err);
    if (!plan->drop_route) {
        plan->trigger = take_ptr(&stored);
        return 0;
    }
    AUTO_FREE char *path = reference_path(reference_of(stored), "");
    struct client_request request = {.method = "DELETE", .path = path};
    return session_call(session, &request, NULL, NULL, err);
}

/* A change of scale or labels should not bring back code that was rolled back. */
static bool asks_for_release(const struct deployment *deployment)
{
    return deployment->path || arguments_has(deployment->arguments, "image") ||
           arguments_has(deployment->arguments, "canary");
}

static void report_canary(const struct deployment *deployment, const struct plan *plan,
                          const json_t *function)
{
    canary_advise(function);
    if (canary_flags_given(deployment->arguments) && !json_at(function, "status.canary"))
        note("%s: the next one will be a canary.",
             json_int_at(plan->function, "status.readyRevision", 0)
                 ? "This makes no new revision"
                 : "There is no revision to compare this one with");
}

static void report(struct session *session, const struct plan *plan, const json_t *function)
{
    const char *name = reference_of(function).name;
    AUTO_JSON json_t *awaited = revision_awaited(session, function);
    const char *state = function_state(function, awaited);
    print("function %s %s: revision %jd is %s", name, write_effect(plan->function, function),
          (intmax_t)json_int_at(function, "status.latestRevision", 0),
          text_equal(state, "canary") ? "a canary" : state);
    if (plan->trigger) {
        AUTO_FREE char *url = route_url(session, plan->trigger);
        print("%s", url);
    } else if (plan->drop_route) {
        print("trigger %s deleted", name);
    } else if (!plan->function) {
        note("Call it with \"kaon call %s%s\", or give it a URL with --route /%s.", name,
             namespace_flag(session->namespace).text, name);
    }
}

int deploy(struct session *session, const struct deployment *deployment, int64_t *ret_revision,
           struct error *err)
{
    CLEANUP(release_plan) struct plan plan = {0};
    AUTO_JSON json_t *function = NULL;
    int r = make_plan(session, deployment, &plan, err);
    if (r == 0 && plan.code)
        r = code_upload(session, plan.code, err);
    if (r == 0)
        r = write_patch(session, plan.function_patch, WRITE_FOR_REAL, &function, err);
    if (r == 0 && asks_for_release(deployment))
        r = canary_retry(session, &function, err);
    if (r < 0)
        return r;

    r = write_route(session, &plan, err);
    if (r < 0)
        return error_wrap(err, r, "the function is stored, but not its route");
    r = deployment->wait ? outcome_require(session, function, deployment->options, err) : 0;
    if (r < 0)
        return r;
    report(session, &plan, function);
    report_canary(deployment, &plan, function);
    if (ret_revision)
        *ret_revision = json_int_at(function, "status.latestRevision", 0);
    return 0;
}

static int name_after_image(const char *image, char **ret, struct error *err)
{
    if (image_check_reference(image, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--image");
    AUTO_FREE char *last = xasprintf("%.*s", SLICE_ARGS(image_short_name(image)));
    *ret = name_nearest(last);
    return 0;
}

int deploy_name(const struct arguments *arguments, const char *path, char **ret, struct error *err)
{
    struct stat status;
    if (path && stat(path, &status) < 0)
        return absence_explain_file(path, error_set(err, -errno, "open %s", path), err);

    const char *given = arguments_value(arguments, "name", NULL);
    if (given && name_check(given, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--name");
    const char *image = path ? NULL : arguments_value(arguments, "image", NULL);
    if (!given && image)
        return name_after_image(image, ret, err);
    if (!given && !path)
        return usage_error(err, "give a PATH to deploy, or --name to change a function's settings");
    *ret = given ? xstrdup(given) : code_name(path);
    return *ret ? 0 : usage_error(err, "%s gives no usable name: choose one with --name", path);
}

static int run_deploy(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments_word(arguments, 0);
    AUTO_FREE char *name = NULL;
    AUTO_SESSION struct session *session = NULL;
    int r = deploy_name(arguments, path, &name, err);
    if (name)
        r = session_open(arguments, &session, err);
    if (!session)
        return r;

    struct deployment deployment = {
        .arguments = arguments,
        .path = path,
        .name = name,
        .route = arguments_value(arguments, "route", NULL),
        .wait = !arguments_has(arguments, "no-wait"),
    };
    return deploy(session, &deployment, NULL, err);
}

static const struct flag deploy_flags[] = {
    {"name", "FUNCTION", "The function's name (PATH's base name)"},
    {"route", "/PATH", "Serve it at this path and below, for every method"},
    {"unset", "FIELD[.KEY]", "Remove a setting: timeout, env.KEY, secrets.NAME, route",
     .repeats = true},
    {"reinstall", .help = "Install the dependencies afresh, even if their files have not changed"},
    {"no-wait", .help = "Return once the change is stored"},
    {0},
};

const struct command deploy_command = {
    .name = "deploy",
    .operands = "[PATH]",
    .most_words = 1,
    .summary = "Create or update a function",
    .details =
        "PATH is a file, folder, zip or tar; without it or --image, only settings change. What\n"
        "is not named stays as it was. New code takes calls once it is built and has loaded,\n"
        "and the command returns when every router serves it. Ctrl-C stops the waiting, but\n"
        "not the build: \"kaon cancel\" does that.",
    .example = "kaon deploy hello.py --route /hello",
    .flags = {deploy_flags, image_flags, function_flags, canary_flags, session_flags},
    .run = run_deploy,
};
