/* The server checks a route against those that it holds now. Manifests may clash with one another,
 * or free the route that one of them takes, so they are checked here against what will be. */
#include "cli/plan.h"
#include "cli/routes.h"
#include "cli/triggers.h"
#include "model/route.h"

struct claim {
    struct route *route;
    struct reference holder;
    struct claim *next; /* with the same key, for other methods */
};

/* Returns the claim that the trigger clashes with; or NULL, and claims its route. */
static const struct claim *stake(struct map *claims, const json_t *trigger)
{
    struct route *route;
    struct error ignored; /* The server has judged the route itself. */
    if (!trigger_is_route(trigger) ||
        route_parse(json_at(trigger, "spec.config"), &route, &ignored) < 0)
        return NULL;

    AUTO_FREE char *key = route_key(route);
    struct claim *first = map_get(claims, slice_of(key));
    for (const struct claim *claim = first; claim; claim = claim->next) {
        if (route_shares_method(claim->route, route)) {
            route_free(route);
            return claim;
        }
    }
    struct claim *claim = xmalloc(sizeof *claim);
    *claim = (struct claim){route, reference_of(trigger), first};
    map_put(claims, slice_of(key), claim);
    return NULL;
}

static void release_claims(struct map *claims)
{
    MAP_FOR_EACH(entry, claims) {
        for (struct claim *claim = entry->value, *next; claim; claim = next) {
            next = claim->next;
            route_free(claim->route);
            free(claim);
        }
    }
    map_release(claims);
}

static bool has(const struct map *paths, struct reference reference)
{
    AUTO_FREE char *path = reference_path(reference, "");
    return map_get(paths, slice_of(path));
}

static void stake_those_that_stay(const struct apply_plan *plan, const json_t *stored,
                                  struct map *claims)
{
    AUTO_MAP struct map pruned = {0};
    size_t i;
    json_t *object;
    json_array_foreach(plan->pruned, i, object) {
        AUTO_FREE char *path = reference_path(reference_of(object), "");
        map_put(&pruned, slice_of(path), object);
    }
    json_array_foreach(stored, i, object) {
        struct reference trigger = reference_of(object);
        const char *owner = json_text_at(object, "metadata.annotations." ANNOTATION_ROUTE_OF, "");
        struct reference function = {&kinds[KIND_FUNCTION], trigger.namespace, owner};
        if (!manifests_find(&plan->manifests, trigger) && !has(&pruned, trigger) &&
            !has(&pruned, function))
            stake(claims, object);
    }
}

static bool is_trigger(const struct item *item)
{
    return item->reference.kind->id == KIND_TRIGGER && !item->failed;
}

int plan_check_routes(struct session *session, struct apply_plan *plan, struct error *err)
{
    struct manifests *manifests = &plan->manifests;
    bool needed = false;
    for (size_t i = 0; i < manifests->count; i++)
        needed |= is_trigger(manifests->items[i]) && manifests->items[i]->change != CHANGE_NONE;
    if (!needed)
        return 0;

    AUTO_JSON json_t *stored = NULL;
    int r = session_list(session, "/v1/objects?kinds=triggers", &stored, err);
    if (r < 0)
        return r;
    CLEANUP(release_claims) struct map claims = {0};
    stake_those_that_stay(plan, json_at(stored, "items"), &claims);

    for (size_t i = 0; i < manifests->count; i++) {
        struct item *item = manifests->items[i];
        const struct claim *rival = is_trigger(item) ? stake(&claims, item->object) : NULL;
        if (!rival)
            continue;
        AUTO_FREE char *route = route_describe(item->object);
        AUTO_FREE char *holder = reference_describe(session, rival->holder);
        AUTO_FREE char *reason = xasprintf("the route %s is already held by %s", route, holder);
        manifests_report(manifests, item, "spec.config", reason);
    }
    return 0;
}
