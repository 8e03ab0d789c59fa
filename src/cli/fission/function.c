/* `kaon fission function`: making and changing one. */
#include "base/text.h"
#include "cli/colour.h"
#include "cli/fission/archives.h"
#include "cli/fission/fields.h"
#include "cli/fission/function_verbs.h"
#include "cli/fission/noun.h"
#include "cli/fission/route.h"
#include "cli/output.h"
#include "model/patch.h"

#define STRATEGY "spec.InvokeStrategy.ExecutionStrategy."

static int complete_strategy(const struct arguments *arguments, json_t *function, struct error *err)
{
    const char *type = json_text_at(function, STRATEGY "ExecutorType", "");
    bool scales = text_equal(type, "newdeploy");
    if (!arguments_has(arguments, "executortype"))
        return 0;
    if (!scales && !text_equal(type, "poolmgr"))
        return usage_error(err, "--executortype must be poolmgr or newdeploy, not \"%s\"", type);

    /* What a deployment had is of no use to a pool. */
    json_t *strategy = json_at(function, "spec.InvokeStrategy.ExecutionStrategy");
    if (!scales && !arguments_has(arguments, "minscale"))
        json_object_del(strategy, "MinScale");
    if (!scales && !arguments_has(arguments, "maxscale"))
        json_object_del(strategy, "MaxScale");

    /* A deployment has one replica, unless it is told otherwise. */
    if (scales && !json_at(function, STRATEGY "MinScale"))
        patch_set(function, STRATEGY "MinScale", json_integer(1));
    if (scales && !json_at(function, STRATEGY "MaxScale"))
        patch_set(function, STRATEGY "MaxScale",
                  json_integer(MAX(json_int_at(function, STRATEGY "MinScale", 0), 1)));
    return 0;
}

static int make_package(struct errand *errand, const json_t *function, json_t **ret,
                        struct error *err)
{
    AUTO_FREE char *name = errand_invent_name(object_name(function));
    AUTO_JSON json_t *package = errand_new_object(errand, package_noun.kind, name);
    int r = arguments_require(errand->arguments, "env", &(const char *){NULL}, err);
    if (r == 0)
        r = archives_apply(errand, package, err);
    if (r < 0)
        return r;
    AUTO_FREE char *receipt = xasprintf("Package '%s' created", name);
    errand_add(errand, package, receipt);
    *ret = take_ptr(&package);
    return 0;
}

/* The flags that speak of code change the function's package, which others may use too. */
static int change_package(struct errand *errand, const json_t *function, json_t *package,
                          struct error *err)
{
    AUTO_JSON json_t *before = json_deep_copy(package);
    int r = archives_apply(errand, package, err);
    if (r < 0 || (!archives_are_given(errand->arguments) && json_equal(before, package)))
        return r;
    AUTO_FREE char *receipt = xasprintf("Package '%s' updated", object_name(package));
    errand_add(errand, package, receipt);
    return noun_check_unused(&package_noun, errand, object_name(package), object_name(function),
                             err);
}

static void warn_of_unused_flags(const struct arguments *arguments, const json_t *package)
{
    const char *environment = json_text_at(package, "spec.environment.name", "");
    if (!text_equal(arguments_value(arguments, "env", environment), environment))
        note_warning("--env is not used: the package's environment is %s", environment);
    if (archives_are_given(arguments) || arguments_has(arguments, "buildcmd"))
        note_warning("with --pkg, the flags that give code or build it are not used");
}

static int complete_package(struct errand *errand, json_t *function, struct error *err)
{
    const struct arguments *arguments = errand->arguments;
    const char *present = json_text_at(function, package_noun.used_through, NULL);
    const char *name = arguments_value(arguments, "pkgname", present);
    bool touches_package = archives_are_given(arguments) || arguments_has(arguments, "buildcmd") ||
                           arguments_has(arguments, "env") || arguments_has(arguments, "pkgname");
    if (present && !touches_package)
        return 0;

    AUTO_JSON json_t *package = NULL;
    int r = name ? errand_find(errand, package_noun.kind, name, &package, err)
                 : make_package(errand, function, &package, err);
    if (r == 0 && present)
        r = change_package(errand, function, package, err);
    else if (r == 0 && name)
        warn_of_unused_flags(arguments, package);
    if (r < 0)
        return r;
    patch_set(function, "spec.environment",
              errand_refer(errand, json_text_at(package, "spec.environment.name", "")));
    patch_set(function, "spec.package.packageref", errand_refer(errand, object_name(package)));
    return 0;
}

static int complete(struct errand *errand, json_t *function, struct error *err)
{
    int r = complete_strategy(errand->arguments, function, err);
    return r < 0 ? r : complete_package(errand, function, err);
}

static int add_route(struct errand *errand, const json_t *function, struct error *err)
{
    if (!arguments_has(errand->arguments, "url") && !arguments_has(errand->arguments, "prefix"))
        return 0;
    AUTO_FREE char *name = errand_invent_name(object_name(function));
    AUTO_JSON json_t *route = errand_new_object(errand, route_noun.kind, name);
    patch_set(route, "spec.functionref",
              json_pack("{ss ss}", "type", "name", "name", object_name(function)));
    int r = route_apply_match(errand->arguments, route, err);
    if (r < 0)
        return r;

    AUTO_FREE char *methods = join(json_at(route, "spec.methods"), " ");
    const char *path =
        json_text_at(route, "spec.prefix", json_text_at(route, "spec.relativeurl", ""));
    AUTO_FREE char *receipt =
        xasprintf("route created: [%s] %s -> %s", methods, path, object_name(function));
    errand_add(errand, route, receipt);
    return 0;
}

static const struct column columns[] = {
    {"NAME", "metadata.name"},
    {"ENV", "spec.environment.name"},
    {"EXECUTORTYPE", STRATEGY "ExecutorType", "poolmgr"},
    {"MINSCALE", STRATEGY "MinScale", "0"},
    {"MAXSCALE", STRATEGY "MaxScale", "0"},
    RESOURCE_COLUMNS,
    {"SECRETS", "spec.secrets"},
    {"CONFIGMAPS", "spec.configmaps"},
    {"NAMESPACE", "metadata.namespace"},
    {0},
};

const struct noun function_noun = {
    .kind = "Function",
    .called = "function",
    .file_prefix = "function",
    .defaults = "{\"InvokeStrategy\": {\"StrategyType\": \"execution\","
                "                      \"ExecutionStrategy\": {\"ExecutorType\": \"poolmgr\"}},"
                " \"functionTimeout\": 60}",
    .columns = columns,
    .complete = complete,
    .accompany = add_route,
};

static const struct foreign_flag flags[] = {
    {{"env", "NAME", "Its environment"}},
    {{"pkgname", "NAME", "Use a package that exists"}, .aliases = "pkg"},
    {{"entrypoint", "NAME", "What is called", "spec.package.functionName"}, .aliases = "entry"},
    {{"secret", "OBJECT", "The secrets that it may read", "spec.secrets"}, .splits = true},
    {{"configmap", "OBJECT", "The config maps that it may read", "spec.configmaps"},
     .splits = true},
    {{"executortype", "TYPE", "poolmgr or newdeploy (poolmgr)", STRATEGY "ExecutorType"}},
    {{"minscale", "N", "The fewest instances, for newdeploy (1)", STRATEGY "MinScale"}},
    {{"maxscale", "N", "The most instances, for newdeploy (--minscale)", STRATEGY "MaxScale"}},
    {{"targetcpu", "N", "The percentage of CPU to scale at", STRATEGY "TargetCPUPercent"}},
    {{"specializationtimeout", "SECONDS", "How long it may take to load (120)",
      STRATEGY "SpecializationTimeout"},
     .aliases = "st"},
    {{"fntimeout", "SECONDS", "How long a call may take (60)", "spec.functionTimeout"},
     .aliases = "ft"},
    {{"idletimeout", "SECONDS", "How long an idle instance stays (120)", "spec.idletimeout"}},
    {{"concurrency", "N", "The most instances, for poolmgr (500)", "spec.concurrency"},
     .aliases = "con"},
    {{"requestsperpod", "N", "The calls that an instance takes at once (1)", "spec.requestsPerPod"},
     .aliases = "rpp"},
    {{"retainpods", "N", "The instances that stay when idle", "spec.retainPods"}},
    {{"onceonly", NULL, "Give each call an instance of its own", "spec.onceOnly"},
     .aliases = "yolo"},
    {{0}},
};

static const struct foreign_flag update_flags[] = {
    {{"name", "NAME", "Its name"}},
    {{"force", .help = "Change its package even if other functions use it", .letter = 'f'}},
    {{0}},
};

static const struct foreign_command create = {
    .name = "create",
    .summary = "Make a function, and with --url or --prefix a route to it",
    .flags = {create_flags, flags, archive_flags, route_match_flags, resource_flags,
              metadata_flags},
    .run_on = noun_create,
};

static const struct foreign_command update = {
    .name = "update",
    .summary = "Change a function's code or settings",
    .flags = {update_flags, flags, archive_flags, resource_flags, metadata_flags},
    .run_on = noun_update,
};

static const struct foreign_command getmeta = {
    .name = "getmeta",
    .summary = "Show a function's settings",
    .flags = {name_flags, output_flags},
    .run_on = listing_get,
};

static const struct foreign_command pods = {
    .name = "pods",
    .aliases = "pod po",
    .refusal = "\"kaon status NAME\" shows a function's instances",
};

static const struct foreign_command run_container = {
    .name = "run-container",
    .aliases = "runc update-container updatec",
    .refusal = "use \"kaon deploy --image\"",
};

const struct foreign_command function_commands = {
    .name = "function",
    .aliases = "fn",
    .summary = "Functions",
    .subject = &function_noun,
    .commands =
        (const struct foreign_command *const[]){&create, &function_get_verb, &getmeta, &update,
                                                &delete_verb, &list_verb, &function_test_verb,
                                                &function_log_verb, &pods, &run_container, NULL},
};
