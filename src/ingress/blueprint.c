#include "ingress/blueprint.h"

#include <ctype.h>

#include "base/digest.h"
#include "base/text.h"
#include "kube/names.h"
#include "model/name.h"
#include "model/route.h"
#include "model/trigger_type.h"

#define ROUTER_PORT_NAME "http"

/* Tells when we last wrote something else, such as an annotation that is no longer wanted. */
#define ANNOTATION_DIGEST "kaon/digest"

enum { HASH_LENGTH = 16 };

char *blueprint_name(const json_t *settings, const char *namespace, const char *trigger)
{
    AUTO_FREE char *name =
        xasprintf("%s/%s/%s", json_text_at(settings, "release", ""), namespace, trigger);
    struct digest digest = digest_of(slice_of(name));
    kube_mend_name(name);
    return xasprintf("%.*s-%.*s", NAME_LONGEST - HASH_LENGTH - 1, name, HASH_LENGTH,
                     digest_hex(digest.text));
}

char *blueprint_selector(const json_t *settings)
{
    return xasprintf("kaon/release=%s,kaon/part=route", json_text_at(settings, "release", ""));
}

static bool asks_for_one(const json_t *trigger)
{
    const json_t *config = json_at(trigger, "spec.config");
    bool implied = json_at(config, "ingressClass") || json_at(config, "ingressAnnotations") ||
                   json_at(config, "ingressTlsSecret");
    return text_equal(json_text_at(trigger, "spec.type", NULL), TRIGGER_TYPE_HTTP) &&
           json_bool_at(config, "ingress", implied);
}

/* Ingress controllers disagree on how anything else is matched, and some refuse it. */
static bool is_plain(const char *literal)
{
    for (const char *letter = literal; letter && *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("-_.", *letter))
            return false;
    return literal != NULL;
}

/* An Ingress has no templates, so it takes all that lies below the segments before the first. */
static json_t *make_path(const json_t *settings, const struct route *route)
{
    AUTO_BUFFER struct buffer path = {0};
    size_t plain = 0;
    for (; plain < route->segment_count && is_plain(route->segments[plain].literal); plain++)
        buffer_printf(&path, "/%s", route->segments[plain].literal);

    bool exact = !route->prefix && plain == route->segment_count;
    json_t *service = json_pack("{ss s{ss}}", "name", json_text_at(settings, "routerService", ""),
                                "port", "name", ROUTER_PORT_NAME);
    return json_pack("{ss ss s{so}}", "path", path.length ? buffer_string(&path) : "/", "pathType",
                     exact ? "Exact" : "Prefix", "backend", "service", service);
}

/* An Ingress can name no port and no IP address. NULL for any host. */
static char *host_of(const struct route *route)
{
    struct slice name = route_host_split(slice_of(route->host ?: "")).name;
    AUTO_FREE char *host = xstrndup(name.data, name.length);
    bool is_name = host[0] != '[' && host[strspn(host, "0123456789.")];
    return is_name ? take_ptr(&host) : NULL;
}

static json_t *make_spec(const json_t *settings, const json_t *config, const struct route *route)
{
    AUTO_FREE char *host = host_of(route);
    json_t *rule =
        json_pack("{ss* s{s[o]}}", "host", host, "http", "paths", make_path(settings, route));
    json_t *spec =
        json_pack("{sO* s[o]}", "ingressClassName", json_at(config, "ingressClass"), "rules", rule);

    json_t *secret = json_at(config, "ingressTlsSecret");
    if (secret)
        json_object_set_new(spec, "tls",
                            json_pack("[{so* sO}]", "hosts", host ? json_pack("[s]", host) : NULL,
                                      "secretName", secret));
    return spec;
}

static json_t *make_metadata(const json_t *settings, const json_t *trigger)
{
    const char *namespace = json_text_at(trigger, "metadata.namespace", "");
    const char *name = json_text_at(trigger, "metadata.name", "");
    AUTO_FREE char *own_name = blueprint_name(settings, namespace, name);

    json_t *labels = json_pack("{ss ss ss}", "kaon/release", json_text_at(settings, "release", ""),
                               "kaon/part", "route", "app.kubernetes.io/managed-by", "kaon");
    json_t *annotations =
        json_copy(json_at(trigger, "spec.config.ingressAnnotations")) ?: json_object();
    json_object_set_new(annotations, "kaon/trigger", json_sprintf("%s/%s", namespace, name));
    return json_pack("{ss so so}", "name", own_name, "labels", labels, "annotations", annotations);
}

json_t *blueprint_make(const json_t *settings, const json_t *trigger)
{
    const json_t *config = json_at(trigger, "spec.config");
    struct route *route;
    struct error ignored; /* The controller has judged the route. */
    if (!asks_for_one(trigger) || route_parse(config, &route, &ignored) < 0)
        return NULL;
    json_t *blueprint = json_pack("{ss ss so so}", "apiVersion", "networking.k8s.io/v1", "kind",
                                  "Ingress", "metadata", make_metadata(settings, trigger), "spec",
                                  make_spec(settings, config, route));
    route_free(route);

    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, blueprint);
    struct digest digest = digest_of(buffer_slice(&text));
    json_object_set_new(json_at(blueprint, "metadata.annotations"), ANNOTATION_DIGEST,
                        json_stringn(digest_hex(digest.text), HASH_LENGTH));
    return blueprint;
}

static bool has_members(const json_t *blueprint, const json_t *actual, const char *path)
{
    const char *key;
    json_t *value;
    json_object_foreach(json_at(blueprint, path), key, value)
        if (!json_equal(value, json_object_get(json_at(actual, path), key)))
            return false;
    return true;
}

bool blueprint_is_met(const json_t *blueprint, const json_t *actual)
{
    return has_members(blueprint, actual, "metadata.labels") &&
           has_members(blueprint, actual, "metadata.annotations") &&
           has_members(blueprint, actual, "spec");
}

/* A class that we did not name stays: Kubernetes fills in the cluster's default. */
json_t *blueprint_trim(const json_t *blueprint, const json_t *actual)
{
    static const char *const fields[] = {"tls", "defaultBackend"};

    AUTO_JSON json_t *spec = json_object();
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (json_object_get(json_at(actual, "spec"), fields[i]) &&
            !json_object_get(json_at(blueprint, "spec"), fields[i]))
            json_object_set_new(spec, fields[i], json_null());
    return json_object_size(spec) ? json_pack("{sO}", "spec", spec) : NULL;
}

json_t *blueprint_status(const json_t *blueprint, const json_t *actual)
{
    const json_t *entry = json_array_get(json_at(actual, "status.loadBalancer.ingress"), 0);
    const char *address = json_text_at(entry, "hostname", json_text_at(entry, "ip", NULL));
    json_t *status =
        json_pack("{sO ss*}", "name", json_at(blueprint, "metadata.name"), "address", address);

    const json_t *rule = json_array_get(json_at(blueprint, "spec.rules"), 0);
    const char *host = json_text_at(rule, "host", address);
    const char *scheme = json_at(blueprint, "spec.tls") ? "https" : "http";
    if (host && blueprint_is_met(blueprint, actual))
        json_object_set_new(status, "origin",
                            strchr(host, ':') ? json_sprintf("%s://[%s]", scheme, host)
                                              : json_sprintf("%s://%s", scheme, host));
    return status;
}
