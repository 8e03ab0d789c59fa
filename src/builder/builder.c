#include "builder/builder.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/timer.h"
#include "builder/build.h"
#include "client/follower.h"
#include "client/leadership.h"
#include "metrics/registry.h"
#include "model/revision.h"

enum { STOP_TIMEOUT_MS = 3000, STOP_POLL_MS = 10, TRIM_AFTER_MS = 1000 };

struct builder {
    struct site site;
    struct map runtimes; /* by NAMESPACE/NAME */
    struct map builds;   /* likewise, for as long as the watch says that they are under way */
    json_t *early; /* an object of the revisions that wait for the first list to end, or NULL */

    struct leadership *leadership; /* NULL on one machine */
    struct timer *trim;
    uv_signal_t terminate;
    struct timer *stop_timer;
    int64_t stop_deadline; /* 0 unless it is stopping */
};

static char *make_key(const char *namespace, const char *name)
{
    return xasprintf("%s/%s", namespace, name);
}

static json_t *find_runtime(const struct builder *builder, const json_t *revision)
{
    const char *name = json_text_at(revision, "spec.runtime", "");
    AUTO_FREE char *own = make_key(json_text_at(revision, "metadata.namespace", ""), name);
    AUTO_FREE char *shared = make_key("default", name);
    json_t *runtime = map_get(&builder->runtimes, slice_of(own));
    return runtime ? runtime : map_get(&builder->runtimes, slice_of(shared));
}

static bool is_idle(const struct builder *builder)
{
    const struct site *site = &builder->site;
    return site->unfinished == 0 && site->driver->is_idle(site->runner);
}

/* Builds are rare, and the builder is always there. */
static void trim_when_idle(void *arg)
{
    struct builder *builder = arg;
    if (is_idle(builder))
        malloc_trim(0);
    else
        timer_start(builder->trim, TRIM_AFTER_MS);
}

static void start_build(struct builder *builder, const char *key, json_t *revision)
{
    if (builder->early)
        json_object_set(builder->early, key, revision);
    else if (!map_get(&builder->builds, slice_of(key)) && !builder->stop_deadline)
        map_put(&builder->builds, slice_of(key),
                build_start(&builder->site, revision, find_runtime(builder, revision)));
}

static void release_build(struct builder *builder, const char *key, const char *reason)
{
    json_object_del(builder->early, key);
    struct build *build = map_remove(&builder->builds, slice_of(key));
    if (build) {
        build_release(build, reason);
        timer_start(builder->trim, TRIM_AFTER_MS);
    }
}

static void on_object(json_t *object, void *arg)
{
    struct builder *builder = arg;
    AUTO_FREE char *key = make_key(json_text_at(object, "metadata.namespace", ""),
                                   json_text_at(object, "metadata.name", ""));
    if (text_equal(json_text_at(object, "kind", ""), "Runtime"))
        json_decref(map_put(&builder->runtimes, slice_of(key), json_incref(object)));
    else if (build_is_under_way(revision_build_phase(object)))
        start_build(builder, key, object);
    else
        release_build(builder, key, "the build was cancelled");
}

static void on_object_removed(const char *kind, const char *namespace, const char *name, void *arg)
{
    struct builder *builder = arg;
    AUTO_FREE char *key = make_key(namespace, name);
    if (text_equal(kind, "Runtime"))
        json_decref(map_remove(&builder->runtimes, slice_of(key)));
    else
        release_build(builder, key, "the revision was deleted");
}

static void on_objects_listed(void *arg)
{
    struct builder *builder = arg;
    AUTO_JSON json_t *early = take_ptr(&builder->early);
    const char *key;
    json_t *revision;
    builder->site.is_taking_over = true;
    json_object_foreach(early, key, revision)
        start_build(builder, key, revision);
    builder->site.is_taking_over = false;
    timer_start(builder->trim, 0);
    role_announce_ready();
}

static void leave(void *arg)
{
    (void)arg;
    _exit(0);
}

static void stop_once_idle(void *arg)
{
    struct builder *builder = arg;
    if (!is_idle(builder) && clock_now_ms() < builder->stop_deadline)
        timer_start(builder->stop_timer, STOP_POLL_MS);
    else if (builder->leadership)
        leadership_resign(builder->leadership, leave, NULL);
    else
        leave(NULL);
}

/* The builds keep their phase, so the next builder takes them up. */
static void on_terminate(uv_signal_t *handle, int number)
{
    (void)number;
    struct builder *builder = handle->data;
    if (builder->stop_deadline)
        return;
    builder->stop_deadline = clock_now_ms() + STOP_TIMEOUT_MS;
    MAP_FOR_EACH(entry, &builder->builds) {
        AUTO_FREE char *key = xstrdup(entry->key);
        release_build(builder, key, "the builder is stopping");
    }
    stop_once_idle(builder);
}

/* libuv starts its threads at the first job. With as many as can be busy at once, a look-up never
 * waits for one; and with one arena among them, their memory can all be given back. */
static void prepare_threads(int64_t max_builds)
{
    AUTO_FREE char *count = xasprintf("%" PRId64, MIN(3 * max_builds + 1, 64));
    setenv("UV_THREADPOOL_SIZE", count, true);
    mallopt(M_ARENA_MAX, 1);
}

static void lead(int64_t fence, void *arg)
{
    static const struct follower_events events = {on_object, on_object_removed, on_objects_listed};
    struct builder *builder = arg;
    const struct site *site = &builder->site;
    site->driver->take_over(site->runner, fence);
    follower_start(site->client, "revisions,runtimes", site->role->name, &events, builder);
}

/* Whoever leads next removes our Jobs. To exit would make Kubernetes wait before a restart. */
static void on_deposed(void *arg)
{
    const struct builder *builder = arg;
    if (builder->stop_deadline)
        leave(NULL);
    log_warning("this builder's lease has lapsed or passed on, so it stands by afresh");
    struct error err;
    process_start_afresh(&err);
    log_error("%s", err.message);
    _exit(1);
}

/* One that stands by is ready too, or a rollout could never replace the leader. */
static void campaign(struct builder *builder)
{
    static const struct leadership_events events = {lead, on_deposed};
    const struct site *site = &builder->site;
    builder->leadership =
        leadership_start(site->client, LEASE_BUILDER, site->role->name, NULL, &events, builder);
    role_announce_ready();
}

int builder_start(const struct role *role, struct error *err)
{
    prepare_threads(role->settings.max_builds);

    struct builder *builder = xcalloc(1, sizeof *builder);
    struct site *site = &builder->site;
    site->role = role;
    site->client = client_new(role->loop, role->api_address, role->api_token);
    site->driver = role->in_cluster ? &step_driver_kubernetes : &step_driver_local;
    site->lookups.slots = site->runs.slots = role->settings.max_builds;

    builder->early = json_object();
    builder->trim = timer_new(role->loop, trim_when_idle, builder);
    builder->stop_timer = timer_new(role->loop, stop_once_idle, builder);
    builder->terminate.data = builder;
    uv_signal_init(role->loop, &builder->terminate);
    uv_signal_start(&builder->terminate, on_terminate, SIGTERM);

    int r = site->driver->open(role, site->client, &site->runner, err);
    if (r < 0)
        return r;
    metrics_register(figures_of_builder, site);
    if (role->in_cluster)
        campaign(builder);
    else
        lead(0, builder);
    return 0;
}
