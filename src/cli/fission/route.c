/* `kaon fission httptrigger`. */
#include "cli/fission/route.h"

#include "base/text.h"
#include "cli/colour.h"
#include "cli/fission/fields.h"
#include "cli/fission/noun.h"
#include "cli/output.h"
#include "cli/write.h"
#include "model/patch.h"

const struct foreign_flag route_match_flags[] = {
    {{"url", "PATH", "The whole path, which may hold {name} and {name:regex}"}},
    {{"prefix", "PATH", "Or the start of the path"}},
    {{"method", "METHOD", "The methods to take (GET)"}, .splits = true},
    {{0}},
};

static void set_path(json_t *spec, const char *key, const char *path)
{
    AUTO_FREE char *rooted = xasprintf("%s%s", *path == '/' ? "" : "/", path);
    json_object_set_new(spec, key, json_text(slice_of(rooted)));
}

int route_apply_match(const struct arguments *arguments, json_t *route, struct error *err)
{
    json_t *spec = json_at(route, "spec");
    const char *url = arguments_value(arguments, "url", "");
    const char *prefix = arguments_value(arguments, "prefix", "");
    if (*url && *prefix)
        note_warning("--url is not used: --prefix takes its place");
    if (*url || *prefix) {
        json_object_del(spec, "relativeurl");
        json_object_del(spec, "prefix");
        set_path(spec, *prefix ? "prefix" : "relativeurl", *prefix ? prefix : url);
    }
    if (!json_at(spec, "relativeurl") && !json_at(spec, "prefix"))
        return usage_error(err, "give the route a --url or a --prefix");

    if (!arguments_has(arguments, "method") &&
        (json_at(spec, "methods") || json_at(spec, "method")))
        return 0;
    json_t *methods = NULL;
    int r = fields_read_methods(arguments, &methods, err);
    if (r < 0)
        return r;
    json_object_del(spec, "method");
    json_object_set_new(spec, "methods", methods);
    return 0;
}

static int read_weights(const json_t *functions, const json_t *texts, json_t **ret,
                        struct error *err)
{
    if (json_array_size(texts) != json_array_size(functions))
        return usage_error(err, "give one --weight for each --function");
    AUTO_JSON json_t *weights = json_object();
    int64_t total = 0;
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const char *name = json_string_value(json_array_get(functions, i));
        int64_t weight;
        if (json_object_get(weights, name))
            return usage_error(err, "--function names %s twice", name);
        if (fields_read_number("weight", json_string_value(json_array_get(texts, i)), &weight, err))
            return WRONG_USAGE;
        json_object_set_new(weights, name, json_integer(weight));
        total += weight;
    }
    if (total != 100)
        return usage_error(err, "the weights must add up to 100, not %jd", (intmax_t)total);
    *ret = take_ptr(&weights);
    return 0;
}

static int apply_functions(const struct arguments *arguments, json_t *route, struct error *err)
{
    AUTO_JSON json_t *functions = arguments_list(arguments, "function");
    AUTO_JSON json_t *texts = arguments_list(arguments, "weight");
    if (json_array_size(functions) == 1) {
        patch_set(route, "spec.functionref",
                  json_pack("{ss sO}", "type", "name", "name", json_array_get(functions, 0)));
    } else if (json_array_size(functions) || json_array_size(texts)) {
        json_t *weights = NULL;
        int r = read_weights(functions, texts, &weights, err);
        if (r < 0)
            return r;
        patch_set(route, "spec.functionref",
                  json_pack("{ss so}", "type", "function-weights", "functionweights", weights));
    }
    return 0;
}

static int apply_ingress_rule(const struct arguments *arguments, json_t *route, struct error *err)
{
    const char *rule = arguments_value(arguments, "ingressrule", NULL), *path;
    struct slice host;
    if (!rule)
        return 0;
    if (!pair_split(rule, &host, &path))
        return usage_error(err, "--ingressrule needs HOST=PATH, not \"%s\"", rule);
    patch_set(route, "spec.ingressconfig.host", json_text(host));
    patch_set(route, "spec.ingressconfig.path", json_text(slice_of(path)));
    return 0;
}

static int complete(struct errand *errand, json_t *route, struct error *err)
{
    int r = route_apply_match(errand->arguments, route, err);
    if (r == 0)
        r = apply_functions(errand->arguments, route, err);
    return r < 0 ? r : apply_ingress_rule(errand->arguments, route, err);
}

static const struct column columns[] = {
    {"NAME", "metadata.name"},
    {"METHOD", "spec.methods spec.method"},
    {"URL", "spec.prefix spec.relativeurl"},
    {"FUNCTION(s)", "spec.functionref.functionweights spec.functionref.name"},
    {"INGRESS", "spec.createingress", "false"},
    {"HOST", "spec.ingressconfig.host spec.host", "*"},
    {"PATH", "spec.ingressconfig.path spec.prefix spec.relativeurl"},
    {"TLS", "spec.ingressconfig.tls"},
    {"ANNOTATIONS", "spec.ingressconfig.annotations"},
    {"NAMESPACE", "metadata.namespace"},
    {0},
};

const struct noun route_noun = {
    .kind = "HTTPTrigger",
    .called = "trigger",
    .file_prefix = "route",
    .required = {"function"},
    .columns = columns,
    .named_after = {"function"},
    .complete = complete,
};

static int delete_routes(const struct arguments *arguments, struct error *err)
{
    const char *function = arguments_value(arguments, "function", NULL);
    if (!function)
        return noun_delete(&route_noun, arguments, err);
    if (arguments_has(arguments, "name"))
        return usage_error(err, "--name and --function cannot be used together");

    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *routes = NULL;
    int r = arguments_require(arguments, "function", &function, err);
    if (r == 0)
        r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = errand_select(&errand, route_noun.kind, "spec.functionref.name", function, &routes,
                          err);
    return r < 0 ? r : noun_delete_all(&route_noun, &errand, routes, err);
}

static int list_routes(const struct arguments *arguments, struct error *err)
{
    const char *function = arguments_value(arguments, "function", NULL);
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *routes = NULL;
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = errand_select(&errand, route_noun.kind, "spec.functionref.name", function, &routes,
                          err);
    return r < 0 ? r : listing_print(arguments, columns, routes, err);
}

static const struct foreign_flag flags[] = {
    {{"function", "NAME", "The function to call, or several"}, .splits = true},
    {{"weight", "PERCENT", "The share of each, in the same order"}, .splits = true},
    {{"keepprefix", NULL, "Let the function see the prefix", "spec.keepPrefix"}},
    {{"host", "HOST", "Match only this host", "spec.host"}},
    {{"createingress", NULL, "Make an Ingress for it", "spec.createingress"}},
    {{"ingressrule", "HOST=PATH", "What that Ingress matches"}},
    {{"ingressannotation", "KEY=VALUE", "Its annotations", "spec.ingressconfig.annotations"},
     .splits = true},
    {{"ingresstls", "NAME", "The secret of its certificate", "spec.ingressconfig.tls"}},
    {{0}},
};

static const struct foreign_flag filter_flags[] = {
    {{"function", "NAME", "All that call this function"}},
    {{0}},
};

static const struct foreign_command create = {
    .name = "create",
    .summary = "Make a route",
    .flags = {create_flags, route_match_flags, flags},
    .run_on = noun_create,
};

static const struct foreign_command update = {
    .name = "update",
    .summary = "Change a route",
    .flags = {name_flags, route_match_flags, flags},
    .run_on = noun_update,
};

static const struct foreign_command delete = {
    .name = "delete",
    .summary = "Delete a route, or those of a function",
    .flags = {delete_flags, filter_flags},
    .run = delete_routes,
};

static const struct foreign_command list = {
    .name = "list",
    .summary = "List the routes of the namespace",
    .flags = {filter_flags, output_flags},
    .run = list_routes,
};

const struct foreign_command route_commands = {
    .name = "httptrigger",
    .aliases = "ht route",
    .summary = "Routes, which lead HTTP requests to functions",
    .subject = &route_noun,
    .commands =
        (const struct foreign_command *const[]){&create, &get_verb, &update, &delete, &list, NULL},
};
