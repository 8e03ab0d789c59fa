#include "executor/executor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "client/follower.h"
#include "client/leadership.h"
#include "client/usage_sender.h"
#include "executor/activity.h"
#include "executor/budget.h"
#include "executor/cell.h"
#include "executor/eviction.h"
#include "executor/figures.h"
#include "executor/function.h"
#include "executor/inputs.h"
#include "executor/keys.h"
#include "executor/link.h"
#include "executor/recipe.h"
#include "executor/workload.h"
#include "http/drain.h"

enum { STOP_TIMEOUT_MS = 2000, STOP_POLL_MS = 10 };

/* The executor with what ties it to the loop. */
struct host {
    struct executor executor;
    uv_prepare_t before_sleep;
    uv_signal_t terminate;
    struct timer *stop_timer;
    int64_t stop_deadline;
    struct leadership *leadership; /* NULL on one machine */
    char *address;
    bool is_deposed, is_terminated, is_draining;
};

static void reconcile(uv_prepare_t *handle)
{
    struct executor *executor = handle->data;
    /* Without a driver, all that can be done is to tell a new revision why it is not tried. */
    bool can_tell = executor->has_objects && executor->holdup;
    while ((executor->is_running || can_tell) && !executor->is_stopping) {
        struct function *function =
            LIST_FIRST(&executor->touched_functions, struct function, touched);
        struct workload *workload =
            LIST_FIRST(&executor->touched_workloads, struct workload, touched);
        if (function) {
            list_remove(&function->touched);
            function_reconcile(function);
        } else if (workload && executor->is_running) {
            list_remove(&workload->touched);
            workload_reconcile(workload);
        } else {
            break;
        }
    }
    link_flush(executor);
}

static void on_request(struct http_request *request, void *arg)
{
    struct executor *executor = arg;
    if (!http_request_has_token(request, executor->role->role_token)) {
        http_respond_problem(request, 401, "the executor only serves the platform's other roles");
        return;
    }
    if (slice_equal(request->path, SLICE("/v1/link"))) {
        if (executor->is_running)
            link_accept(executor, request);
        else
            http_respond_problem(request, 503, "the executor has yet to learn what is running");
        return;
    }

    AUTO_JSON json_t *reply = NULL;
    AUTO_FREE char *namespace = http_request_parameter(request, "namespace");
    struct slice rest = slice_skip(request->path, strlen("/v1/functions/"));
    struct slice uid = slice_split(&rest, '/');
    if (slice_equal(request->path, SLICE("/v1/node")))
        reply = activity_of_node(executor, namespace);
    else if (slice_starts_with(request->path, SLICE("/v1/functions/")) &&
             slice_equal(rest, SLICE("activity")))
        reply = activity_of_function(map_get(&executor->functions_by_uid, uid));

    if (reply)
        http_respond_json(request, 200, reply);
    else
        http_respond_problem(request, 404, "the executor has no such route");
}

static void serve(struct executor *executor)
{
    const struct role *role = executor->role;
    struct http_server_options options = {
        .header_timeout_ms = role->settings.header_timeout_ms,
        .client_timeout_ms = role->settings.client_timeout_ms,
        .keep_alive_ms = role->settings.keep_alive_ms,
        .on_request = on_request,
        .arg = executor,
    };
    if (!executor->server)
        executor->server =
            http_server_new(role->loop, role->sockets[ROLE_SOCKET_EXECUTOR], &options);
}

/* Routers are only let in once what they hold can be recognised. */
static void run_if_ready(struct executor *executor)
{
    if (!executor->has_objects || !executor->has_driver || executor->is_running)
        return;
    executor->is_running = true;
    executor->ops->adopt(executor->driver, workload_claim, executor);
    link_await_routers(executor);
    serve(executor);
    role_announce_ready();
}

static void on_object(json_t *object, void *arg)
{
    const char *kind = json_text_at(object, "kind", "");
    if (text_equal(kind, "Function"))
        function_put(arg, object);
    else if (text_equal(kind, "Revision"))
        function_put_revision(arg, object);
    else if (text_equal(kind, "Runtime"))
        recipe_put_runtime(arg, object);
    else
        inputs_put(arg, object);
}

static void on_object_removed(const char *kind, const char *namespace, const char *name, void *arg)
{
    if (text_equal(kind, "Function"))
        function_remove(arg, namespace, name);
    else if (text_equal(kind, "Revision"))
        function_remove_revision(arg, namespace, name);
    else if (text_equal(kind, "Runtime"))
        recipe_remove_runtime(arg, namespace, name);
    else
        inputs_remove(arg, kind, namespace, name);
}

static void on_objects_listed(void *arg)
{
    struct executor *executor = arg;
    executor->has_objects = true;
    run_if_ready(executor);
}

static void on_driver_ready(void *arg)
{
    struct executor *executor = arg;
    executor->has_driver = true;
    replace_string(&executor->holdup, NULL);
    run_if_ready(executor);
}

static void on_driver_held_up(const char *cause, void *arg)
{
    struct executor *executor = arg;
    if (!executor->holdup)
        MAP_FOR_EACH(entry, &executor->functions)
            function_touch(entry->value);
    replace_string(&executor->holdup, cause);
    serve(executor);
}

static void on_keys(json_t *keys, bool have_changed, void *arg)
{
    struct executor *executor = arg;
    if (have_changed)
        executor->ops->trust(executor->driver, keys);
    MAP_FOR_EACH(entry, &executor->functions)
        LIST_FOR_EACH(workload, &((struct function *)entry->value)->workloads, struct workload,
                      node)
            workload_touch(workload);
}

static void on_crowded(void *arg)
{
    struct executor *executor = arg;
    eviction_evict_frozen(executor->ledger, NULL);
}

static bool has_room(int64_t bytes, void *arg)
{
    const struct executor *executor = arg;
    return !executor->is_stopping && budget_make_room_for_pool(executor->budget, bytes);
}

static void leave(void *arg)
{
    (void)arg;
    _exit(0);
}

/* To exit would count as a crash, and Kubernetes makes each restart wait longer than the last. */
static void stand_by_afresh(void)
{
    struct error err;
    process_start_afresh(&err);
    log_error("%s", err.message);
    _exit(1);
}

static void stop_once_logs_are_stored(void *arg)
{
    struct host *host = arg;
    bool is_busy = !usage_sender_flush(host->executor.usage) || host->is_draining ||
                   !log_shipper_is_empty(host->executor.logs);
    if (is_busy && clock_now_ms() < host->stop_deadline)
        timer_start(host->stop_timer, STOP_POLL_MS);
    else if (!host->is_terminated)
        stand_by_afresh();
    else if (host->leadership && !host->is_deposed)
        leadership_resign(host->leadership, leave, NULL);
    else
        leave(NULL);
}

static void on_drained(void *arg)
{
    struct host *host = arg;
    host->is_draining = false;
}

/* Later questions wait in the supervisor's socket for the next executor. */
static void drain(struct host *host)
{
    struct http_drain drain = {
        .servers = &host->executor.server,
        .count = 1,
        .deadline_ms = STOP_TIMEOUT_MS,
        .on_done = on_drained,
        .arg = host,
    };
    host->is_draining = true;
    http_drain_start(host->executor.role->loop, &drain);
}

/* Containers are left as they are: the next executor adopts them, or they end with the supervisor.
 */
static void stop(struct host *host)
{
    struct executor *executor = &host->executor;
    if (executor->is_stopping)
        return;
    executor->is_stopping = true;
    if (executor->driver && executor->ops->let_go)
        executor->ops->let_go(executor->driver);
    if (executor->server && !executor->role->in_cluster)
        drain(host);
    host->stop_deadline = clock_now_ms() + STOP_TIMEOUT_MS;
    timer_start(host->stop_timer, STOP_POLL_MS);
}

static void on_terminate(uv_signal_t *handle, int number)
{
    (void)number;
    struct host *host = handle->data;
    host->is_terminated = true;
    stop(host);
}

static int lead(struct executor *executor, int64_t fence, struct error *err)
{
    static const struct driver_events driver_events = {on_driver_ready, has_room, on_driver_held_up,
                                                       on_crowded};
    static const struct follower_events follower_events = {on_object, on_object_removed,
                                                           on_objects_listed};
    struct driver_setup setup = {
        .role = executor->role,
        .fence = fence,
        .client = executor->client,
        .logs = executor->logs,
        .driver_events = &driver_events,
        .container_events = &cell_events,
        .arg = executor,
    };
    int r = executor->ops->open(&setup, &executor->driver, err);
    if (r < 0)
        return r;
    executor->keys = keys_start(executor->client, on_keys, executor);
    follower_start(executor->client, "functions,revisions,runtimes,secrets,configs",
                   executor->role->name, &follower_events, executor);
    return 0;
}

static void on_won(int64_t fence, void *arg)
{
    struct executor *executor = arg;
    struct error err;
    if (!executor->is_stopping && lead(executor, fence, &err) < 0) {
        log_error("%s", err.message);
        _exit(1);
    }
}

static void on_lost(void *arg)
{
    struct host *host = CONTAINER_OF(arg, struct host, executor);
    log_warning("this executor's lease has lapsed or passed on, so it stands by afresh");
    host->is_deposed = true;
    stop(host);
}

/* One that stands by is ready, or a rollout would wait for it for ever. */
static void stand_by(struct host *host)
{
    static const struct leadership_events events = {on_won, on_lost};
    struct executor *executor = &host->executor;
    const struct role *role = executor->role;
    host->address = xasprintf("%s:%d", role->own_host, ROLE_PORT_EXECUTOR);
    host->leadership = leadership_start(executor->client, LEASE_EXECUTOR, role->name, host->address,
                                        &events, executor);
    role_announce_ready();
}

int executor_start(const struct role *role, struct error *err)
{
    struct host *host = xcalloc(1, sizeof *host);
    struct executor *executor = &host->executor;
    executor->role = role;
    executor->ops = role->in_cluster ? &driver_kubernetes : &driver_local;
    executor->cpus = executor->ops->capacity().cpus;
    executor->client = client_new(role->loop, role->api_address, role->api_token);
    executor->logs = log_shipper_new(executor->client);
    executor->ledger = ledger_new(executor);
    executor->budget = budget_new(executor);
    figures_prepare(executor);

    host->before_sleep.data = executor;
    uv_prepare_init(role->loop, &host->before_sleep);
    uv_prepare_start(&host->before_sleep, reconcile);
    host->terminate.data = host;
    host->stop_timer = timer_new(role->loop, stop_once_logs_are_stored, host);
    uv_signal_init(role->loop, &host->terminate);
    uv_signal_start(&host->terminate, on_terminate, SIGTERM);

    if (!role->in_cluster)
        return lead(executor, 0, err);
    stand_by(host);
    return 0;
}
