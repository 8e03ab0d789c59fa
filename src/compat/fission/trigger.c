/* What all triggers have in common, and those that need little more: routes, timers and watches. */
#include <ctype.h>

#include "base/text.h"
#include "compat/fission/fission.h"
#include "model/guards.h"

#define HEADERS "spec.delivery.request.headers"

static bool is_function_stored(const struct foreign *trigger, const char *name)
{
    size_t i;
    json_t *native;
    json_array_foreach(trigger->options->stored, i, native)
        if (text_equal(json_text_at(native, "kind", NULL), kinds[KIND_FUNCTION].name) &&
            text_equal(json_text_at(native, "metadata.namespace", NULL), trigger->namespace) &&
            text_equal(json_text_at(native, "metadata.name", NULL), name))
            return true;
    return false;
}

/* Such specs were applied with the trigger's namespace as kubectl's current one. */
void fission_trigger_settle(struct foreign *trigger)
{
    const char *own = trigger->namespace, *usual = trigger->options->namespace;
    const char *name = field_text(trigger->root, "spec.functionref.name", "");
    const struct foreign *function =
        foreign_find(trigger, &platform_fission, "Function", usual, name);
    if (!function || field_has(function->root, "metadata.namespace") ||
        foreign_find(trigger, &platform_fission, "Function", own, name) ||
        is_function_stored(trigger, foreign_native_name(trigger, name)))
        return;
    if (foreign_move(trigger, usual))
        field_warn(trigger->root, "metadata.namespace",
                   "is not honoured: %s has no function %s, so the trigger joins it in %s", own,
                   name, usual);
}

/* The native name of a trigger's function. With no server, what exists is not known. */
static const char *refer_to(struct field *cause, const char *name)
{
    struct foreign *trigger = field_owner(cause);
    if (trigger->options->stored && *name &&
        !foreign_find(trigger, &platform_fission, "Function", trigger->namespace, name))
        field_notice(cause, "", "no Function %s has been imported into the namespace %s", name,
                     trigger->namespace);
    return foreign_native_name(trigger, name);
}

struct draft *fission_trigger_new(struct foreign *trigger, const char *type)
{
    struct field *reference = field_at(trigger->root, "spec.functionref");
    struct draft *draft = draft_new(trigger, KIND_TRIGGER, NULL);
    draft_set_text(draft, "spec.type", type, NULL);

    const char *how = field_text(reference, "type", "name");
    if (text_equal(how, "name")) {
        struct field *name = field_at(reference, "name");
        draft_append(draft, "spec.functions",
                     json_string(refer_to(name, field_required(name, "") ?: "")), name);
    } else if (text_equal(how, "function-weights")) {
        json_t *split = json_object();
        FIELD_FOR_MEMBERS(weight, reference, "functionweights")
            json_object_set_new(split, refer_to(weight, field_key(weight)),
                                json_integer(field_int(weight, "", 0)));
        if (json_object_size(split) == 0)
            field_required(reference, "functionweights");
        draft_set(draft, "spec.split", split, field_at(reference, "functionweights"));
    } else {
        field_fault(reference, "type", "must be name or function-weights");
    }
    return draft;
}

void fission_trigger_add_header(struct draft *trigger, const char *name, const char *text,
                                struct field *cause)
{
    if (!text)
        return;
    AUTO_BUFFER struct buffer escaped = {0};
    for (; *text; text++)
        buffer_append(&escaped, *text == '{' ? SLICE("{{") : (struct slice){text, 1});
    draft_set_key(trigger, HEADERS, name, buffer_string(&escaped), cause);
}

/* NULL if the field is absent. Otherwise the caller owns it. */
static json_t *read_method(struct field *field)
{
    AUTO_FREE char *method = xstrdup(field_text(field, "", ""));
    for (char *letter = method; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return *method ? json_string(method) : NULL;
}

/* HTTPTrigger */

static void add_method(struct field *field, json_t *methods)
{
    AUTO_JSON json_t *method = read_method(field);
    for (size_t i = 0; i < json_array_size(methods); i++)
        if (json_equal(json_array_get(methods, i), method))
            return;
    json_array_append(methods, method);
}

static void read_ingress(struct field *spec, const char *url, struct draft *route)
{
    struct field *config = field_at(spec, "ingressconfig");
    const char *host = field_text(config, "host", "*");
    const char *path = field_text(config, "path", url);
    if (!field_bool(spec, "createingress", false)) {
        if (!text_equal(host, "*"))
            field_decline(config, "host", "it is for an Ingress, and createingress is not set");
        return;
    }
    draft_set(route, "spec.config.ingress", json_true(), field_at(spec, "createingress"));
    draft_set_text(route, "spec.config.ingressTlsSecret", field_text(config, "tls", NULL),
                   field_at(config, "tls"));
    FIELD_FOR_MEMBERS(annotation, config, "annotations")
        draft_set_key(route, "spec.config.ingressAnnotations", field_key(annotation),
                      field_text(annotation, "", ""), annotation);
    if (!text_equal(host, field_text(spec, "host", "*")))
        field_decline(config, "host", "the Ingress has the route's own host");
    if (!text_equal(path, url))
        field_decline(config, "path", "the Ingress has the route's own path");
}

static void copy_list(struct field *list, struct draft *route, const char *path)
{
    FIELD_FOR_ITEMS(item, list, "")
        draft_append(route, path, json_string(field_text(item, "", "")), list);
}

static void read_cors(struct field *cors, struct draft *route)
{
    FIELD_FOR_ITEMS(origin, cors, "allowOrigins") {
        const char *text = field_text(origin, "", "");
        if (text_equal(text, "*") || guards_is_origin(slice_of(text)))
            draft_append(route, "spec.config.corsOrigins", json_string(text), origin);
        else
            field_decline(origin, "", "no browser sends such an origin");
    }
    if (!json_at(draft_object(route), "spec.config.corsOrigins")) {
        field_decline(cors, "", "it allows no origin");
        return;
    }
    copy_list(field_at(cors, "allowMethods"), route, "spec.config.corsMethods");
    copy_list(field_at(cors, "allowHeaders"), route, "spec.config.corsHeaders");
    copy_list(field_at(cors, "exposeHeaders"), route, "spec.config.corsExpose");
    /* No list allows every header here, and in Fission only those that need no leave. */
    if (!field_has(cors, "allowHeaders"))
        draft_append(route, "spec.config.corsHeaders", json_string("Accept"), NULL);

    struct field *credentials = field_at(cors, "allowCredentials"), *age = field_at(cors, "maxAge");
    if (field_bool(credentials, "", false))
        draft_set(route, "spec.config.corsCredentials", json_true(), credentials);
    draft_set_text(route, "spec.config.corsMaxAge", field_text(age, "", NULL), age);
}

void fission_translate_route(struct foreign *trigger)
{
    struct field *spec = field_at(trigger->root, "spec");
    AUTO_JSON json_t *methods = json_array();
    FIELD_FOR_ITEMS(method, spec, "methods")
        add_method(method, methods);
    add_method(field_at(spec, "method"), methods);
    if (json_array_size(methods) == 0) {
        field_warn(spec, "methods", "there are none, so the route matches nothing and is left out");
        field_skip(spec, "");
        return;
    }

    bool is_prefix = field_has(spec, "prefix");
    struct field *url = field_at(spec, is_prefix ? "prefix" : "relativeurl");
    const char *written = field_required(url, "");
    if (is_prefix && !text_equal(field_text(spec, "relativeurl", written), written))
        field_decline(spec, "relativeurl", "the prefix overrides it");

    struct draft *route = fission_trigger_new(trigger, "http");
    AUTO_FREE char *path = fission_route_path(url, is_prefix);
    bool keeps_path = field_bool(spec, "keepPrefix", false) && is_prefix;
    draft_set(route, "spec.config", json_object(), url);
    draft_set_text(route, is_prefix ? "spec.config.prefix" : "spec.config.path", path, url);
    draft_set(route, "spec.config.stripPrefix", json_boolean(!keeps_path), NULL);
    draft_set(route, "spec.config.methods", json_incref(methods), field_at(spec, "methods"));
    draft_set_text(route, "spec.config.host", field_text(spec, "host", NULL),
                   field_at(spec, "host"));
    read_ingress(spec, written, route);
    read_cors(field_at(spec, "corsConfig"), route);
}

/* TimeTrigger */

void fission_translate_timer(struct foreign *trigger)
{
    struct field *spec = field_at(trigger->root, "spec");
    struct draft *timer = fission_trigger_new(trigger, "cron");
    draft_set_text(timer, "spec.config.schedule", field_required(spec, "cron"),
                   field_at(spec, "cron"));

    /* Fission neither makes up for a tick, nor repeats one that the function has seen. */
    draft_set_text(timer, "spec.config.missed", "skip", NULL);
    draft_set(timer, "spec.delivery.retries", json_integer(0), NULL);
    fission_trigger_add_header(timer, "X-Fission-Timer-Name", trigger->name, NULL);
    fission_trigger_add_header(timer, "Content-Type", "", NULL);

    struct field *method = field_at(spec, "method"), *subpath = field_at(spec, "subpath");
    if (strcasecmp(field_text(method, "", "POST"), "POST") != 0)
        draft_set(timer, "spec.delivery.request.method", read_method(method), method);
    const char *path = field_text(subpath, "", "/");
    if (!text_equal(path, "/"))
        draft_set(timer, "spec.delivery.request.path", json_sprintf("/%s", path + (*path == '/')),
                  subpath);
}

/* KubernetesWatchTrigger */

void fission_translate_watch(struct foreign *trigger)
{
    static const struct watched {
        const char *kind, *api_version;
    } all[] = {
        {"Pod", "v1"}, {"Service", "v1"}, {"ReplicationController", "v1"}, {"Job", "batch/v1"}, {0},
    };
    struct field *spec = field_at(trigger->root, "spec");
    const char *type = field_text(spec, "type", "");
    const struct watched *watched = all;
    while (watched->kind && strcasecmp(watched->kind, type) != 0)
        watched++;
    if (!watched->kind)
        field_fault(spec, "type", "must be pod, service, replicationcontroller or job");

    struct draft *watch = fission_trigger_new(trigger, "kubernetes");
    draft_set_text(watch, "spec.config.kind", watched->kind, field_at(spec, "type"));
    draft_set_text(watch, "spec.config.apiVersion", watched->api_version, NULL);
    draft_set_text(watch, "spec.config.namespace",
                   field_text(spec, "namespace", trigger->namespace), field_at(spec, "namespace"));
    draft_set(watch, "spec.delivery.retries", json_integer(0), NULL);
    draft_set_key(watch, HEADERS, "X-Kubernetes-Event-Type", "{ce-change}", NULL);
    fission_trigger_add_header(watch, "X-Kubernetes-Object-Type", watched->kind, NULL);
    field_decline(spec, "labelselector", "Fission ignores it too");
}
