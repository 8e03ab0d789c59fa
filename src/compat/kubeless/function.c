/* A Function, with the Deployment, Service and autoscaler that it may describe. */
#include "base/text.h"
#include "compat/container.h"
#include "compat/kubeless/translate.h"
#include "compat/language.h"

#define POD "deployment.spec.template.spec"
#define CONTAINER POD ".containers.0"

enum { USUAL_TIMEOUT_S = 180, USUAL_PORT = 8080 };

/* The handler, or NULL after a fault. */
static const char *read_handler(struct field *spec)
{
    const char *handler = field_required(spec, "handler");
    if (!handler)
        return NULL;
    const char *dot = strchr(handler, '.');
    if (dot && dot != handler && dot[1] && !strchr(dot + 1, '.'))
        return handler;
    field_fault(spec, "handler", "must be MODULE.FUNCTION, with exactly one dot");
    return NULL;
}

/* Read as text, which it is there too. */
static int64_t read_timeout(struct field *spec)
{
    int64_t seconds = USUAL_TIMEOUT_S;
    const char *text = field_text(spec, "timeout", NULL);
    if (text && text_parse_number(slice_of(text), &seconds) < 0)
        field_fault(spec, "timeout", "must be a whole number of seconds");
    return seconds;
}

/* Returns the port that the function would have listened on. */
static int64_t read_service(struct field *service)
{
    struct field *first = field_at(service, "ports.0");
    field_text(first, "name", NULL);
    field_skip_if(first, "protocol", "TCP");
    int64_t port = field_int(first, "port", 0) ?: USUAL_PORT;
    int64_t target = field_int(first, "targetPort", 0) ?: port;
    if (port != USUAL_PORT)
        field_warn(first, "port", "is not honoured: a function has no Service; give it a route");

    field_skip(service, "selector");
    field_skip_if(service, "type", "ClusterIP");
    field_decline(service, "clusterIP", "a function has no Service; give it a route");
    return target;
}

static void read_metric(struct field *metric, struct draft *function)
{
    struct field *name = field_at(metric, "object.metricName");
    if (!text_equal(field_text(name, "", NULL), "function_calls")) {
        field_decline(metric, "", "instances follow the calls in progress, or calls a second");
        return;
    }
    field_skip_if(metric, "type", "Object");
    field_skip(metric, "object.target");
    struct field *target = field_at(metric, "object.targetValue");
    int64_t thousandths = field_millicores(target, "");
    draft_set_text(function, "spec.scale.metric", "rps", name);
    if (thousandths % 1000)
        draft_set(function, "spec.scale.target", json_real((double)thousandths / 1000), target);
    else if (thousandths)
        draft_set(function, "spec.scale.target", json_integer(thousandths / 1000), target);
}

static void read_count(struct field *count, int64_t fallback, const char *path,
                       struct draft *function)
{
    int64_t number = field_int(count, "", fallback);
    if (number)
        draft_set(function, path, json_integer(number), count);
}

static void read_scale(struct field *spec, struct draft *function)
{
    struct field *autoscaler = field_at(spec, "horizontalPodAutoscaler");
    field_skip(autoscaler, "apiVersion");
    field_skip(autoscaler, "kind");
    field_skip(autoscaler, "metadata");
    field_skip(autoscaler, "spec.scaleTargetRef");
    field_skip(autoscaler, "status");

    read_count(field_at(spec, "deployment.spec.replicas"), 0, "spec.scale.min", function);
    if (!field_int(autoscaler, "spec.maxReplicas", 0))
        return;
    read_count(field_at(autoscaler, "spec.minReplicas"), 1, "spec.scale.min", function);
    read_count(field_at(autoscaler, "spec.maxReplicas"), 0, "spec.scale.max", function);
    FIELD_FOR_ITEMS(metric, autoscaler, "spec.metrics")
        read_metric(metric, function);
}

static void read_deployment(struct field *spec, struct draft *function)
{
    field_skip(spec, "deployment.apiVersion");
    field_skip(spec, "deployment.kind");
    field_skip(spec, "deployment.status");
    field_text(spec, CONTAINER ".imagePullPolicy", NULL);
    container_read_pod(field_at(spec, POD), function);
}

/* The style itself shows each secret at /NAME. */
static void drop_usual_links(struct draft *function)
{
    json_t *spec = json_at(draft_object(function), "spec"), *secret;
    size_t i;
    json_array_foreach(json_at(spec, "secrets"), i, secret) {
        AUTO_FREE char *path = xasprintf("/%s", json_string_value(secret));
        const char *target = json_string_value(json_object_get(json_at(spec, "links"), path));
        if (target && slice_starts_with(slice_of(target), SLICE("/secrets/")) &&
            text_equal(strrchr(target, '/'), path))
            json_object_del(json_at(spec, "links"), path);
    }
    if (json_object_size(json_at(spec, "links")) == 0)
        json_object_del(spec, "links");
}

/* Kubeless installs dependencies with the function's variables, and these tell it how. */
static void share_variables_with_build(struct draft *function)
{
    static const char *const prefixes[] = {"NPM_", "PIP_", "BUNDLE_", "GOPROXY", "GOPRIVATE"};
    const char *name;
    json_t *value;
    json_object_foreach(json_at(draft_object(function), "spec.env"), name, value)
        for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
            if (slice_starts_with(slice_of(name), slice_of(prefixes[i])))
                draft_set_key(function, "spec.build.env", name, json_string_value(value), NULL);
}

static void set_variable(struct draft *function, const char *name, const char *value)
{
    if (value)
        draft_set_key(function, "spec.env", name, value, NULL);
}

static void translate_code(struct field *spec, struct draft *function)
{
    struct field *runtime = field_at(spec, "runtime");
    const char *handler = read_handler(spec);
    field_withhold(spec, "function");
    if (!field_required(runtime, "") || !handler)
        return;
    struct language language = language_find(runtime, NULL, KUBELESS);
    if (!language.runtime)
        return;

    draft_set_text(function, "spec.runtime", language.runtime, runtime);
    draft_set_text(function, "spec.style", KUBELESS, runtime);
    draft_set_text(function, "spec.handler", handler, field_at(spec, "handler"));
    kubeless_read_code(spec, handler, language.extension, function);
    field_decline(spec, CONTAINER ".image", "the code runs in the runtime that is installed here");
}

/* An image that has the code in it already is a server, and learns of itself from variables. */
static void translate_image(struct field *spec, int64_t port, struct draft *function)
{
    struct field *image = field_at(spec, CONTAINER ".image");
    draft_set_text(function, "spec.source.image", field_text(image, "", NULL), image);
    draft_set(function, "spec.source.port", json_integer(port), field_at(spec, "service"));
    field_skip_if(spec, "function-content-type", "text");

    AUTO_FREE char *timeout = xasprintf("%jd", (intmax_t)read_timeout(spec));
    set_variable(function, "FUNC_TIMEOUT", timeout);
    const char *handler = field_has(spec, "handler") ? read_handler(spec) : NULL;
    if (handler) {
        AUTO_FREE char *module = xstrndup(handler, kubeless_module(handler).length);
        set_variable(function, "MOD_NAME", module);
        set_variable(function, "FUNC_HANDLER", strchr(handler, '.') + 1);
    }
}

static bool is_image(const struct foreign *foreign, struct field *spec)
{
    bool keeps_code = field_has(spec, "runtime") && json_at(foreign->stored, "spec.source.digest");
    return field_has(spec, CONTAINER ".image") && !field_has(spec, "function") && !keeps_code;
}

void kubeless_translate_function(struct foreign *foreign)
{
    struct field *spec = field_at(foreign->root, "spec");
    struct draft *function = draft_new(foreign, KIND_FUNCTION, NULL);
    int64_t port = read_service(field_at(spec, "service"));
    bool image = is_image(foreign, spec);
    if (image)
        translate_image(spec, port, function);
    else
        translate_code(spec, function);

    draft_set_seconds(function, "spec.timeout", read_timeout(spec), field_at(spec, "timeout"));
    read_deployment(spec, function);
    read_scale(spec, function);

    AUTO_FREE char *port_text = xasprintf("%jd", (intmax_t)port);
    set_variable(function, "FUNC_RUNTIME", field_text(spec, "runtime", NULL));
    if (image || port != USUAL_PORT)
        set_variable(function, "FUNC_PORT", port_text);
    if (!image) {
        drop_usual_links(function);
        share_variables_with_build(function);
    }
}
