#include "kube/mirror.h"

#include "base/log.h"
#include "kube/census.h"
#include "kube/tracker.h"

struct mirror {
    struct tracker *tracker;
    struct census census;
    bool listed;
    const struct mirror_events *events;
    void *arg;
};

static void on_listing(void *arg)
{
    struct mirror *mirror = arg;
    census_begin_round(&mirror->census);
}

static void on_item(json_t *object, void *arg)
{
    struct mirror *mirror = arg;
    if (census_put(&mirror->census, object, mirror->events->remove, mirror->arg) != CENSUS_SAME)
        mirror->events->put(object, mirror->arg);
}

static void on_listed(void *arg)
{
    struct mirror *mirror = arg;
    census_end_round(&mirror->census, mirror->events->remove, mirror->arg);
    bool first = !mirror->listed;
    mirror->listed = true;
    if (first && mirror->events->listed)
        mirror->events->listed(mirror->arg);
}

static void on_change(enum tracker_change change, json_t *object, void *arg)
{
    struct mirror *mirror = arg;
    if (change != TRACKER_DELETED) {
        on_item(object, mirror);
        return;
    }
    census_remove(&mirror->census, object);
    mirror->events->remove(object, mirror->arg);
}

static void on_troubled(void *arg)
{
    struct mirror *mirror = arg;
    if (mirror_trouble(mirror))
        log_warning("cannot follow Kubernetes: %s", mirror_trouble(mirror));
    if (mirror->events->troubled)
        mirror->events->troubled(mirror->arg);
}

struct mirror *mirror_start(struct kube *kube, const char *path, const struct mirror_events *events,
                            void *arg)
{
    static const struct tracker_events tracker_events = {
        .listing = on_listing,
        .item = on_item,
        .listed = on_listed,
        .change = on_change,
        .troubled = on_troubled,
    };
    struct mirror *mirror = xmalloc(sizeof *mirror);
    *mirror = (struct mirror){.events = events, .arg = arg};
    mirror->tracker = tracker_start(kube, path, &tracker_events, mirror);
    return mirror;
}

const char *mirror_trouble(const struct mirror *mirror)
{
    return tracker_trouble(mirror->tracker);
}
