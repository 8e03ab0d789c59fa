/* `kaon fission spec`: a folder of specs as a whole. */
#include "base/fs.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/apply.h"
#include "cli/colour.h"
#include "cli/fission/noun.h"
#include "cli/fission/spec_folder.h"
#include "cli/output.h"
#include "compat/import.h"
#include "model/scalar.h"
#include "model/yaml.h"

#define README                                                                                  \
    "These files declare an application. \"fission spec apply\" makes the server match them,\n" \
    "and --spec on a create command adds to them.\n"

enum { LOOK_EVERY_MS = 250 };

/* Each uses only those before it. */
static const struct noun *const nouns[] = {
    &environment_noun, &package_noun,       &function_noun, &route_noun,
    &timer_noun,       &queue_trigger_noun, &watch_noun,
};

/* init */

static char *invent_uid(void)
{
    AUTO_FREE char *hex = random_hex(16);
    return xasprintf("%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8, hex + 13, hex + 17, hex + 20);
}

static int init_folder(const struct arguments *arguments, struct error *err)
{
    const char *folder = spec_folder_of(arguments);
    AUTO_FREE char *path = xasprintf("%s/" FISSION_CONFIG_FILE, folder);
    if (access(path, F_OK) == 0)
        return error_say(err, -EEXIST, "%s already exists", path);

    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *usual_name = here ? name_nearest(basename(here)) : NULL;
    AUTO_FREE char *usual_uid = invent_uid();
    const char *name = arguments_value(arguments, "name", usual_name ?: "app");
    const char *uid = arguments_value(arguments, "deployid", usual_uid);
    AUTO_JSON json_t *config =
        json_pack("{ss ss so so}", "apiVersion", FISSION_API_VERSION, "kind", "DeploymentConfig",
                  "name", json_text(slice_of(name)), "uid", json_text(slice_of(uid)));

    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, SLICE("# The uid marks what these specs have made. Keep it as it is.\n"));
    yaml_append(&text, config);
    int r = fs_make_folders(AT_FDCWD, folder, 0755, err);
    if (r == 0)
        r = fs_replace_file(AT_FDCWD, path, 0644, buffer_slice(&text), err);
    AUTO_FREE char *readme = xasprintf("%s/README", folder);
    if (r == 0 && access(readme, F_OK) < 0)
        r = fs_replace_file(AT_FDCWD, readme, 0644, SLICE(README), err);
    if (r == 0)
        print("Created the folder of specs '%s'", folder);
    return r;
}

/* What a folder's specs have made */

static bool is_config(const json_t *spec)
{
    return text_equal(json_text_at(spec, "kind", ""), "DeploymentConfig");
}

struct deployment {
    json_t *specs; /* as spec_folder_read gives them */
    char *uid;
    json_t *namespaces; /* the keys of an object */
    bool is_empty;      /* the folder declares nothing else */
};

static void deployment_release(struct deployment *deployment)
{
    json_decref(deployment->specs);
    free(deployment->uid);
    json_decref(deployment->namespaces);
}

/* The caller releases deployment, which starts as all zeros, even after a failure. */
static int deployment_read(const struct errand *errand, struct deployment *deployment,
                           struct error *err)
{
    const char *folder = spec_folder_of(errand->arguments);
    int r = spec_folder_read(folder, &deployment->specs, err);
    if (r < 0)
        return r;

    deployment->namespaces = json_pack("{sb}", errand->namespace, true);
    deployment->is_empty = true;
    size_t i;
    json_t *spec;
    json_array_foreach(deployment->specs, i, spec) {
        const char *namespace = json_text_at(spec, "metadata.namespace", "");
        if (*namespace)
            json_object_set_new(deployment->namespaces, namespace, json_true());
        if (is_config(spec) && !deployment->uid)
            deployment->uid = scalar_to_text(json_at(spec, "uid"));
        deployment->is_empty &= is_config(spec);
    }
    if (!deployment->uid || !*deployment->uid)
        return error_say(err, -ENOENT,
                         "%s has no DeploymentConfig with a uid, which tells what these specs have "
                         "made: \"spec init\" writes one",
                         folder);
    return 0;
}

/* As errand_select, in the session's namespace. */
static int select_deployed(struct errand *errand, const struct noun *noun, const char *uid,
                           json_t **ret, struct error *err)
{
    AUTO_JSON json_t *all = NULL;
    int r = errand_select(errand, noun->kind, NULL, NULL, &all, err);
    if (r < 0)
        return r;
    *ret = json_array();
    size_t i;
    json_t *entry;
    json_array_foreach(all, i, entry) {
        const json_t *labels =
            json_at(json_array_get(json_at(entry, "natives"), 0), "metadata.labels");
        if (text_equal(json_string_value(json_object_get(labels, LABEL_FISSION_UID)), uid))
            json_array_append(*ret, entry);
    }
    return 0;
}

typedef int deployed_fn(const struct noun *noun, struct errand *errand, const json_t *entries,
                        struct error *err);

/* Gives visit each kind in each namespace, users before what they use. */
static int visit_deployed(struct errand *errand, const struct deployment *deployment,
                          deployed_fn *visit, struct error *err)
{
    int r = 0;
    for (size_t i = ARRAY_LEN(nouns); i-- > 0;) {
        const char *namespace;
        json_t *unused;
        json_object_foreach(deployment->namespaces, namespace, unused) {
            AUTO_JSON json_t *entries = NULL;
            errand->session->namespace = namespace;
            if (r == 0)
                r = select_deployed(errand, nouns[i], deployment->uid, &entries, err);
            if (json_array_size(entries))
                r = visit(nouns[i], errand, entries, err);
        }
    }
    errand->session->namespace = errand->namespace;
    return r;
}

static int with_deployed(const struct arguments *arguments, deployed_fn *visit, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    CLEANUP(deployment_release) struct deployment deployment = {0};
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = deployment_read(&errand, &deployment, err);
    return r < 0 ? r : visit_deployed(&errand, &deployment, visit, err);
}

static int destroy_deployed(const struct arguments *arguments, struct error *err)
{
    return with_deployed(arguments, noun_delete_all, err);
}

static int print_kind(const struct noun *noun, struct errand *errand, const json_t *entries,
                      struct error *err)
{
    int r = noun == &package_noun ? package_add_statuses(errand, entries, err) : 0;
    print("%ss:", noun->kind);
    if (r == 0)
        r = listing_print(errand->arguments, noun->columns, entries, err);
    print("%s", "");
    return r;
}

static int list_deployed(const struct arguments *arguments, struct error *err)
{
    return with_deployed(arguments, print_kind, err);
}

/* apply and validate */

static int apply_deployment(struct errand *errand, const struct deployment *deployment,
                            struct apply_input input, struct error *err)
{
    bool deletes = arguments_switch(errand->arguments, "delete");
    if (deployment->is_empty && deletes && !input.dry_run)
        return visit_deployed(errand, deployment, noun_delete_all, err);
    if (deployment->is_empty)
        return 0;

    CLEANUP(arguments_release) struct arguments arguments = errand_import_arguments(errand);
    AUTO_JSON json_t *files =
        json_pack("[o]", json_string_nocheck(spec_folder_of(errand->arguments)));
    AUTO_FREE char *selector = xasprintf(LABEL_FISSION_UID "=%s", deployment->uid);
    input.files = files;
    input.prune = deletes ? selector : NULL;
    return apply_given(errand->session, &arguments, &input, err);
}

static int apply_once(const struct arguments *arguments, struct apply_input input,
                      struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    CLEANUP(deployment_release) struct deployment deployment = {0};
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = deployment_read(&errand, &deployment, err);
    return r < 0 ? r : apply_deployment(&errand, &deployment, input, err);
}

/* Returns once the files have changed and then stayed still for a moment. */
static void await_change(struct errand *errand, const json_t *specs, uint64_t applied)
{
    const char *folder = spec_folder_of(errand->arguments);
    note("Watching %s, and the files that it names, for changes. Ctrl-C stops.", folder);
    for (uint64_t last = applied;; session_sleep(errand->session, LOOK_EVERY_MS)) {
        uint64_t stamp = spec_folder_stamp(folder) + spec_folder_stamp_uploads(folder, specs);
        if (stamp != applied && stamp == last)
            return;
        last = stamp;
    }
}

static int apply_at_each_change(const struct arguments *arguments, struct apply_input input,
                                struct error *err)
{
    const char *folder = spec_folder_of(arguments);
    AUTO_ERRAND struct errand errand = {0};
    int r = errand_open(arguments, &errand, err);
    if (r < 0)
        return r;
    for (;;) {
        /* Each stamp is taken before what it covers is read, so that no change is missed. */
        CLEANUP(deployment_release) struct deployment deployment = {0};
        uint64_t stamp = spec_folder_stamp(folder);
        r = deployment_read(&errand, &deployment, err);
        stamp += spec_folder_stamp_uploads(folder, deployment.specs);
        if (r == 0)
            r = apply_deployment(&errand, &deployment, input, err);
        if (r == WRONG_USAGE || r == -ECONNREFUSED || (r < 0 && access(folder, F_OK) < 0))
            return r;
        if (r < 0 && *err->message)
            note_error("%s", err->message);
        await_change(&errand, deployment.specs, stamp);
    }
}

static int apply_specs(const struct arguments *arguments, struct error *err)
{
    struct apply_input input = {
        .dry_run = arguments_switch(arguments, "dry-run"),
        .forgiving = !arguments_switch(arguments, "wait"),
    };
    if (arguments_switch(arguments, "watch"))
        return apply_at_each_change(arguments, input, err);
    return apply_once(arguments, input, err);
}

static int validate_specs(const struct arguments *arguments, struct error *err)
{
    int r = apply_once(arguments, (struct apply_input){.dry_run = true, .quiet = true}, err);
    if (r == 0)
        print("Validation Successful");
    return r;
}

static const struct foreign_flag folder_flags[] = {
    {{"specdir", "DIR", "The folder of specs (specs)"}},
    {{"specignore"}, .refusal = "the file is always .specignore"},
    {{"force-namespace"}, .refusal = "--namespace is only for the specs that name none"},
    {{0}},
};

static const struct foreign_flag init_flags[] = {
    {{"name", "NAME", "The application's name (the working folder's)"}},
    {{"deployid", "UID", "What marks its objects (a random one)"}, .aliases = "id"},
    {{0}},
};

static const struct foreign_flag apply_flags[] = {
    {{"wait", .help = "Fail if a function does not build or load"}},
    {{"watch", .help = "Apply again whenever a spec or its code changes"}},
    {{"delete", .help = "Delete what these specs made and no longer declare"}},
    {{"dry-run", .help = "Say what would change, but change nothing"}},
    {{0}},
};

static const struct foreign_flag destroy_flags[] = {
    {{"force", .help = "Also what they no longer declare, as without it"}},
    {{0}},
};

static const struct foreign_command init = {
    .name = "init",
    .summary = "Start a folder of specs",
    .flags = {init_flags},
    .run = init_folder,
};

static const struct foreign_command validate = {
    .name = "validate",
    .summary = "Check the specs, alone and against the server",
    .run = validate_specs,
};

static const struct foreign_command apply_verb = {
    .name = "apply",
    .summary = "Make the server match the specs",
    .flags = {apply_flags},
    .run = apply_specs,
};

static const struct foreign_command list = {
    .name = "list",
    .summary = "List what the specs have made",
    .run = list_deployed,
};

static const struct foreign_command destroy = {
    .name = "destroy",
    .summary = "Delete what the specs have made",
    .flags = {destroy_flags},
    .run = destroy_deployed,
};

const struct foreign_command spec_commands = {
    .name = "spec",
    .aliases = "specs",
    .summary = "A folder of specs, which declares an application",
    .flags = {folder_flags},
    .commands = (const struct foreign_command *const[]){&init, &validate, &apply_verb, &list,
                                                        &destroy, NULL},
};
