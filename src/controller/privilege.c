#include "controller/privilege.h"

#include "base/text.h"
#include "controller/layout.h"
#include "controller/route_index.h"
#include "model/route.h"
#include "model/trigger.h"
#include "model/trigger_type.h"

#define NEEDS_WIDER_TOKEN "that needs a token for all namespaces"

static const char *type_of(const json_t *trigger)
{
    return json_text_at(trigger, "spec.type", NULL);
}

static int refuse(struct edit *edit, const char *field, const char *reason)
{
    fault_say(&edit->fault, field, "%s; " NEEDS_WIDER_TOKEN, reason);
    return -EPERM;
}

/* Routes */

static void free_route(struct route **route)
{
    route_free(*route);
}
#define AUTO_ROUTE CLEANUP(free_route)

static struct route *parse_route(const json_t *config)
{
    struct route *route = NULL;
    struct error ignored;
    route_parse(config, &route, &ignored);
    return route;
}

static bool has_changed(const struct edit *edit, const json_t *trigger, const char *field)
{
    const json_t *before = json_at(edit->old, field), *after = json_at(trigger, field);
    return (before || after) && !json_equal(before, after);
}

static bool has_moved(const struct edit *edit, const json_t *trigger)
{
    static const char *const fields[] = {"spec.config.host", "spec.config.path",
                                         "spec.config.prefix", "spec.config.methods"};
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (has_changed(edit, trigger, fields[i]))
            return true;
    return false;
}

/* The closest match gets a request, so a route below another's would get its callers' credentials.
 */
static int check_intrusion(struct edit *edit, const json_t *trigger)
{
    AUTO_ROUTE struct route *route = parse_route(json_at(trigger, "spec.config"));
    if (!route || !has_moved(edit, trigger))
        return 0;
    struct controller *controller = edit->controller;
    if (!controller->routes)
        controller->routes = route_index_new();
    int r = transaction_consult(edit->transaction, route_index_mirror(controller->routes));
    if (r == 0 && route_index_has_rival(controller->routes, route, edit->namespace))
        return refuse(edit, "spec.config", "the route overlaps one of another namespace");
    return r;
}

/* Annotations configure the cluster's proxy, and the TLS Secret is one of the release's. */
static int check_ingress(struct edit *edit, const json_t *trigger)
{
    static const char *const fields[] = {"spec.config.ingressAnnotations",
                                         "spec.config.ingressTlsSecret"};
    for (size_t i = 0; edit->controller->role->in_cluster && i < ARRAY_LEN(fields); i++)
        if (json_at(trigger, fields[i]) && has_changed(edit, trigger, fields[i]))
            return refuse(edit, fields[i], "acts outside the namespace");
    return 0;
}

/* With no secret, it watches the cluster as its controller. */
static int check_watcher(struct edit *edit, const json_t *trigger)
{
    if (json_at(trigger, "spec.secret") ||
        !(has_changed(edit, trigger, "spec.config") || has_changed(edit, trigger, "spec.secret")))
        return 0;
    return refuse(edit, "spec.secret",
                  "without one, it has the server's own access to the cluster");
}

int privilege_check_trigger(struct edit *edit, const json_t *trigger)
{
    if (identity_reaches(&edit->reply.identity, NULL))
        return 0;
    if (text_equal(type_of(trigger), "kubernetes"))
        return check_watcher(edit, trigger);
    if (!text_equal(type_of(trigger), TRIGGER_TYPE_HTTP))
        return 0;
    int r = check_ingress(edit, trigger);
    return r < 0 ? r : check_intrusion(edit, trigger);
}

/* The platform's roles */

int privilege_check_trigger_status(struct edit *edit)
{
    const struct identity *identity = &edit->reply.identity;
    const json_t *status = json_at(edit->body, "status");
    if (identity->actor == BY_INGRESS && json_object_size(status) > !!json_at(status, "ingress"))
        return edit_fail(edit, -EPERM, "the ingress writes only status.ingress");

    /* The built-in queue's controller carries the events of other types, and reports on them. */
    const char *type = identity_trigger_type(identity);
    bool carries =
        text_equal(type, TRIGGER_TYPE_QUEUE) && !text_equal(type_of(edit->old), TRIGGER_TYPE_HTTP);
    if (type && !carries && !text_equal(type, type_of(edit->old)))
        return edit_fail(edit, -EPERM, "trigger \"%s\" is not of type %s", edit->name, type);
    return 0;
}

/* Leaves in *ret all of the namespace's triggers, or just the one that the body names. */
static int list_suspects(struct edit *edit, struct store_page *ret)
{
    const struct kind *kind = &kinds[KIND_TRIGGER];
    const char *name = json_text_at(edit->body, "trigger", NULL);
    AUTO_FREE char *key = name ? layout_object_key(kind, edit->namespace, name)
                               : layout_kind_prefix(kind, edit->namespace);
    const struct store_entry *one = NULL;
    const struct store_page *all = NULL;
    int r = name ? transaction_get(edit->transaction, key, &one)
                 : transaction_list(edit->transaction, key, &all);
    *ret = all ? *all : (struct store_page){(struct store_entry *)one, one != NULL};
    return r;
}

int privilege_check_secret(struct edit *edit)
{
    const struct identity *identity = &edit->reply.identity;
    const char *type =
        identity->actor == BY_ROUTER ? TRIGGER_TYPE_HTTP : identity_trigger_type(identity);
    if (!type)
        return 0;

    struct store_page suspects;
    int r = list_suspects(edit, &suspects);
    for (size_t i = 0; r == 0 && i < suspects.count; i++) {
        AUTO_JSON json_t *trigger = NULL;
        r = layout_decode(suspects.entries[i].value, 0, &trigger, &edit->fault.error);
        if (text_equal(type_of(trigger), type) &&
            text_equal(json_text_at(trigger, "spec.secret", NULL), edit->name))
            return 0;
    }
    if (r < 0)
        return r;
    return edit_fail(edit, -EPERM, "no trigger of type %s names the secret \"%s\"", type,
                     edit->name);
}
