/* An HTTPTrigger, which in Kubeless is an Ingress to one function. */
#include "base/text.h"
#include "compat/kubeless/guards.h"
#include "compat/kubeless/translate.h"

static void read_path(struct field *path, struct draft *route)
{
    struct slice text = slice_of(field_text(path, "", ""));
    text = slice_skip(text, strspn(text.data, "/"));
    while (text.length && text.data[text.length - 1] == '/')
        text.length--;
    AUTO_FREE char *prefix = xasprintf("/%.*s", SLICE_ARGS(text));
    if (strpbrk(prefix, "()[]{}*?|^$\\"))
        field_fault(path, "", "must be a plain prefix, and not a pattern");
    draft_set_text(route, "spec.config.prefix", prefix, path);
    draft_set(route, "spec.config.stripPrefix", json_true(), NULL);
}

static void annotate_ingress(struct foreign *foreign, struct draft *route)
{
    FIELD_FOR_MEMBERS(annotation, foreign->root, "metadata.annotations") {
        const char *key = field_key(annotation);
        if (strstr(key, "rewrite-target"))
            field_decline(annotation, "", "the router strips the path");
        else if (text_equal(key, "kubernetes.io/ingress.class"))
            draft_set_text(route, "spec.config.ingressClass", field_text(annotation, "", NULL),
                           annotation);
        else if (!strstr(key, "kubectl.kubernetes.io/") && !kubeless_is_guard_annotation(key))
            draft_set_key(route, "spec.config.ingressAnnotations", key,
                          field_text(annotation, "", ""), annotation);
    }
}

static void read_ingress(struct foreign *foreign, struct draft *route)
{
    struct field *spec = field_at(foreign->root, "spec");
    struct field *gateway = field_at(spec, "gateway"), *secret = field_at(spec, "tls-secret");
    draft_set(route, "spec.config.ingress", json_true(), NULL);
    draft_set_text(route, "spec.config.ingressClass", field_text(gateway, "", NULL), gateway);
    annotate_ingress(foreign, route);

    bool acme = field_bool(spec, "tls", false);
    AUTO_FREE char *issued = acme ? xasprintf("%s-tls", foreign->name) : NULL;
    const char *certificate = field_text(secret, "", issued);
    draft_set_text(route, "spec.config.ingressTlsSecret", certificate, secret);
    if (acme)
        draft_set_key(route, "spec.config.ingressAnnotations", "kubernetes.io/tls-acme", "true",
                      NULL);
    if (certificate)
        field_notice(spec, acme ? "tls" : "tls-secret",
                     "only a cluster's Ingress serves TLS, with the Secret %s in Kaon's namespace",
                     certificate);
}

/* An Ingress for any host would expose other routes below its path too. */
static void forgo_ingress(struct field *spec)
{
    const char *reason = "a route without a host-name gets no Ingress";
    if (!text_equal(field_text(spec, "gateway", NULL), "nginx"))
        field_decline(spec, "gateway", reason);
    field_decline(spec, "tls", reason);
    field_decline(spec, "tls-secret", reason);
}

void kubeless_translate_http(struct foreign *foreign)
{
    struct field *spec = field_at(foreign->root, "spec"), *host = field_at(spec, "host-name");
    struct draft *route = kubeless_draft_trigger(foreign, "http");
    kubeless_read_function_name(spec, route);
    read_path(field_at(spec, "path"), route);
    draft_set_text(route, "spec.config.host", field_text(host, "", NULL), host);
    if (field_has(host, ""))
        read_ingress(foreign, route);
    else
        forgo_ingress(spec);
    kubeless_read_guards(foreign, route);
}
