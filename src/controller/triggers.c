/* Routes that match the same requests share a prefix in the store, so finding a conflict is one
 * short read however many routes there are, and the transaction's guard on it settles a race. */
#include "controller/triggers.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/text.h"
#include "controller/layout.h"
#include "controller/objects.h"
#include "controller/privilege.h"
#include "controller/route_secret.h"
#include "controller/trigger_types.h"
#include "model/route.h"
#include "model/trigger.h"
#include "model/trigger_type.h"

static const char *type_of(const json_t *trigger)
{
    return json_text_at(trigger, "spec.type", NULL);
}

static const char *namespace_of(const json_t *trigger)
{
    return json_text_at(trigger, "metadata.namespace", "");
}

static const char *name_of(const json_t *trigger)
{
    return json_text_at(trigger, "metadata.name", "");
}

/* Routes and indexes */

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
    if (text_equal(type_of(trigger), TRIGGER_TYPE_HTTP))
        route_parse(json_at(trigger, "spec.config"), &route, &ignored);
    return route;
}

static char *claims_prefix(const struct route *route)
{
    AUTO_FREE char *key = route_key(route);
    struct digest digest = digest_of(slice_of(key));
    return xasprintf(LAYOUT_ROUTES "%s/", digest_hex(digest.text));
}

/* Where a trigger, whose route may be NULL, is indexed. NULL for no trigger. */
static char *index_key(const json_t *trigger, const struct route *route)
{
    if (!trigger)
        return NULL;
    AUTO_FREE char *prefix =
        route ? claims_prefix(route) : xasprintf(LAYOUT_EVENT_TRIGGERS "%s/", type_of(trigger));
    return xasprintf("%s%s/%s", prefix, namespace_of(trigger), name_of(trigger));
}

static char *companions_prefix(const char *namespace, const char *function)
{
    return xasprintf("route-of/%s/%s/", namespace, function);
}

/* NULL unless the trigger goes with a function. */
static char *companion_key(const json_t *trigger)
{
    const char *function = json_string_value(
        json_object_get(json_at(trigger, "metadata.annotations"), ANNOTATION_ROUTE_OF));
    struct error ignored;
    if (!function || name_check(function, &ignored) < 0)
        return NULL;
    AUTO_FREE char *prefix = companions_prefix(namespace_of(trigger), function);
    return xasprintf("%s%s", prefix, name_of(trigger));
}

int triggers_list_indexes(const json_t *trigger, json_t *values, struct error *err)
{
    AUTO_ROUTE struct route *route = route_of(trigger);
    if (!route && text_equal(type_of(trigger), TRIGGER_TYPE_HTTP))
        return error_say(err, -EINVAL, "spec.config is not a route");

    AUTO_FREE char *key = index_key(trigger, route);
    AUTO_FREE char *companion = companion_key(trigger);
    AUTO_BUFFER struct buffer claim = {0};
    if (route)
        json_append(&claim, json_at(trigger, "spec.config"));
    json_object_set_new(values, key, json_string(buffer_string(&claim)));
    if (companion)
        json_object_set_new(values, companion, json_string(key));
    return 0;
}

static int refuse_if_shared(struct edit *edit, const struct route *route, const char *path_key,
                            const char *holder, struct slice claim)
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
    snprintf(edit->fault.field, sizeof edit->fault.field, "spec.config.%s", path_key);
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
            r = refuse_if_shared(edit, route, route_path_key(config), claim->key + strlen(prefix),
                                 claim->value);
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
    AUTO_FREE char *key = index_key(edit->old, route);
    AUTO_FREE char *companion = companion_key(edit->old);
    if (key)
        transaction_delete(edit->transaction, key);
    if (companion)
        transaction_delete(edit->transaction, companion);
    return 0;
}

static int update_indexes(struct edit *edit, const json_t *trigger)
{
    release_old(edit);

    AUTO_ROUTE struct route *route = route_of(trigger);
    AUTO_FREE char *key = index_key(trigger, route);
    AUTO_FREE char *companion = companion_key(trigger);
    if (companion)
        transaction_put(edit->transaction, companion, slice_of(key));
    if (route)
        return claim_route(edit, route, key, json_at(trigger, "spec.config"));
    transaction_put(edit->transaction, key, SLICE(""));
    return 0;
}

/* Writing */

static bool source_has_changed(const json_t *old, const json_t *next)
{
    const json_t *before = json_at(old, "spec.config"), *after = json_at(next, "spec.config");
    return ((before || after) && !json_equal(before, after)) ||
           json_bool_at(old, "spec.paused", false) != json_bool_at(next, "spec.paused", false);
}

static void stamp_status(const json_t *old, json_t *trigger)
{
    json_t *status = json_at(trigger, "status");
    json_object_set_new(status, "lanes", trigger_assign_lanes(old, trigger));
    if (!old || source_has_changed(old, trigger))
        json_object_set_new(status, "since", json_string(timestamp_of(clock_wall_ms()).text));
}

static int prepare(struct edit *edit, struct draft *draft)
{
    json_t *trigger = draft->object;
    if (edit->old && !text_equal(type_of(trigger), type_of(edit->old)))
        return fault_say(&edit->fault, "spec.type",
                         "is %s and cannot be changed; delete the trigger first",
                         type_of(edit->old));

    AUTO_JSON json_t *type = NULL;
    int r = trigger_types_read(edit, trigger, &type);
    if (r == 0)
        r = trigger_type_check(type, trigger, &edit->fault);
    if (r == 0)
        r = privilege_check_trigger(edit, trigger);
    if (r < 0)
        return r;
    if (text_equal(type_of(trigger), TRIGGER_TYPE_HTTP))
        r = route_secret_check(edit, trigger);
    else
        stamp_status(edit->old, trigger);
    return r < 0 ? r : update_indexes(edit, trigger);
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
        AUTO_FREE char *indexed = xstrndup(companion->value.data, companion->value.length);
        transaction_delete(edit->transaction, trigger);
        transaction_delete(edit->transaction, companion->key);
        transaction_delete(edit->transaction, indexed);
    }
    return 0;
}
