#include "router/refusals.h"

#include "router/call.h"

/* Every status that the router refuses such a request with. */
static const int statuses[] = {400, 401, 403, 404, 405, 408, 413, 429, 500, 503};

struct refusals {
    int64_t counts[ARRAY_LEN(statuses)];
};

void refusals_count(struct refusals **refusals, int status)
{
    if (!*refusals)
        *refusals = xcalloc(1, sizeof **refusals);
    for (size_t i = 0; i < ARRAY_LEN(statuses); i++)
        (*refusals)->counts[i] += statuses[i] == status;
}

void refusals_count_for(struct router *router, struct slice key, int status)
{
    struct trigger *trigger = map_get(&router->catalog.triggers, key);
    if (trigger)
        refusals_count(&trigger->refusals, status);
}

/* namespace and trigger are NULL for requests that matched no route. */
static void put_counts(struct metrics_report *report, const struct refusals *refusals,
                       const char *namespace, const char *trigger)
{
    for (size_t i = 0; i < ARRAY_LEN(statuses); i++) {
        int64_t count = refusals->counts[i];
        if (!count)
            continue;
        AUTO_FREE char *code = xasprintf("%d", statuses[i]);
        if (trigger)
            metrics_put(report, METRIC_REFUSED, LABELS(namespace, trigger, code), count);
        else
            metrics_put(report, METRIC_UNMATCHED, LABELS(code), count);
    }
}

void refusals_report(struct metrics_report *report, const struct router *router)
{
    if (router->unmatched)
        put_counts(report, router->unmatched, NULL, NULL);
    MAP_FOR_EACH(entry, &router->catalog.triggers) {
        const struct trigger *trigger = entry->value;
        if (!trigger->refusals)
            continue;
        AUTO_FREE char *namespace = xstrndup(entry->key, strcspn(entry->key, "/"));
        put_counts(report, trigger->refusals, namespace, trigger->name);
    }
}
