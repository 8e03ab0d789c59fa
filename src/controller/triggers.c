/* Routes that match the same requests share a prefix in the store, so finding a conflict is one
 * short read however many routes there are, and the transaction's guard on it settles a race. */
#include "controller/triggers.h"

#include "base/digest.h"
#include "base/text.h"
#include "controller/layout.h"
#include "controller/objects.h"
#include "model/route.h"

static void free_route(struct route **route)
{
    route_free(*route);
}
#define AUTO_ROUTE CLEANUP(free_route)

/* NULL unless it is an http trigger. */
static struct route *route_of(const json_t *trigger)
{
    struct route *route = NULL;
    struct error ignored;
    if (text_equal(json_text_at(trigger, "spec.type", NULL), "http"))
        route_parse(json_at(trigger, "spec.config"), &route, &ignored);
    return route;
}

static char *claims_prefix(const struct route *route)
{
    AUTO_FREE char *key = route_key(route);
    struct digest digest = digest_of(slice_of(key));
    return xasprintf("routes/%s/", digest_hex(digest.text));
}

static char *claim_key(const struct edit *edit, const struct route *route)
{
    AUTO_FREE char *prefix = route ? claims_prefix(route) : NULL;
    return prefix ? xasprintf("%s%s/%s", prefix, edit->namespace, edit->name) : NULL;
}

static char *companions_prefix(const char *namespace, const char *function)
{
    return xasprintf("route-of/%s/%s/", namespace, function);
}

/* NULL unless the trigger goes with a function. */
static char *companion_key(const struct edit *edit, const json_t *trigger)
{
    const char *function = json_string_value(
        json_object_get(json_at(trigger, "metadata.annotations"), ANNOTATION_ROUTE_OF));
    struct error ignored;
    if (!function || name_check(function, &ignored) < 0)
        return NULL;
    AUTO_FREE char *prefix = companions_prefix(edit->namespace, function);
    return xasprintf("%s%s", prefix, edit->name);
}

static int refuse_if_shared(struct edit *edit, const struct route *route, const char *holder,
                            struct slice claim)
{
    AUTO_JSON json_t *config = NULL;
    AUTO_ROUTE struct route *held = NULL;
    struct error ignored;
    if (json_parse(claim, &config, &ignored) < 0 || route_parse(config, &held, &ignored) < 0 ||
        !route_shares_method(route, held))
        return 0;

    struct slice name = slice_of(holder);
    struct slice namespace = slice_split(&name, '/');
    const char *path = json_text_at(config, "path", json_text_at(config, "prefix", ""));
    text_copy(edit->fault.field, sizeof edit->fault.field, "spec.config");
    return edit_fail(edit, -EEXIST,
                     "the route %s%.200s is already held by trigger \"%.*s\" in namespace %.*s",
                     held->host ?: "", path, SLICE_ARGS(name), SLICE_ARGS(namespace));
}

static int claim_route(struct edit *edit, const struct route *route, const char *key,
                       const json_t *config)
{
    AUTO_FREE char *prefix = claims_prefix(route);
    const struct store_page *claims;
    int r = transaction_list(edit->transaction, prefix, &claims);
    for (size_t i = 0; r == 0 && i < claims->count; i++) {
        const struct store_entry *claim = &claims->entries[i];
        if (!text_equal(claim->key, key))
            r = refuse_if_shared(edit, route, claim->key + strlen(prefix), claim->value);
    }
    if (r < 0)
        return r;

    AUTO_BUFFER struct buffer value = {0};
    json_append(&value, config);
    transaction_put(edit->transaction, key, buffer_slice(&value));
    return 0;
}

static int release_old(struct edit *edit)
{
    AUTO_ROUTE struct route *route = route_of(edit->old);
    AUTO_FREE char *claim = claim_key(edit, route);
    AUTO_FREE char *companion = companion_key(edit, edit->old);
    if (claim)
        transaction_delete(edit->transaction, claim);
    if (companion)
        transaction_delete(edit->transaction, companion);
    return 0;
}

static int prepare(struct edit *edit, struct draft *draft)
{
    release_old(edit);

    AUTO_ROUTE struct route *route = route_of(draft->object);
    AUTO_FREE char *claim = claim_key(edit, route);
    AUTO_FREE char *companion = companion_key(edit, draft->object);
    if (companion)
        transaction_put(edit->transaction, companion, slice_of(claim ?: ""));
    return route ? claim_route(edit, route, claim, json_at(draft->object, "spec.config")) : 0;
}

const struct object_rules trigger_rules = {NULL, prepare, release_old};

int triggers_remove_routes_of(struct edit *edit)
{
    AUTO_FREE char *prefix = companions_prefix(edit->namespace, edit->name);
    const struct store_page *companions;
    int r = transaction_list(edit->transaction, prefix, &companions);
    if (r < 0)
        return r;

    for (size_t i = 0; i < companions->count; i++) {
        const struct store_entry *companion = &companions->entries[i];
        AUTO_FREE char *trigger = layout_object_key(&kinds[KIND_TRIGGER], edit->namespace,
                                                    companion->key + strlen(prefix));
        AUTO_FREE char *claim = xstrndup(companion->value.data, companion->value.length);
        transaction_delete(edit->transaction, trigger);
        transaction_delete(edit->transaction, companion->key);
        if (*claim)
            transaction_delete(edit->transaction, claim);
    }
    return 0;
}
