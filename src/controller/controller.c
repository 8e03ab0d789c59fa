#include "controller/controller.h"

#include <netinet/tcp.h>

#include "base/log.h"
#include "base/timer.h"
#include "controller/admission.h"
#include "controller/api.h"
#include "controller/audit.h"
#include "controller/built_in.h"
#include "controller/bundle_files.h"
#include "controller/collector.h"
#include "controller/departure.h"
#include "controller/feed.h"
#include "controller/figures.h"
#include "controller/keyring.h"
#include "controller/layout.h"
#include "controller/leader.h"
#include "controller/logs.h"
#include "controller/lookup.h"
#include "controller/members.h"
#include "controller/post.h"
#include "controller/relief.h"
#include "controller/staffing.h"
#include "controller/transaction.h"
#include "controller/visits.h"
#include "edge/edge.h"
#include "metrics/registry.h"

enum { HISTORY_CHANGES = 20000, HISTORY_BYTES = 64 * MIB, STORE_RETRY_MS = 500 };

/* The id of the key that signed a Revision or sealed a Secret, which the caller frees. */
static char *key_behind(const struct store_entry *entry)
{
    struct slice sealed = layout_sealed(entry->value);
    if (sealed.length)
        return xasprintf("%.*s", SLICE_ARGS(keyring_sealed_by(sealed)));

    AUTO_JSON json_t *revision = NULL;
    struct error ignored;
    layout_decode(entry->value, entry->revision, &revision, &ignored);
    const json_t *signature = json_array_get(json_at(revision, "status.signatures"), 0);
    return xstrdup(json_text_at(signature, "key", KEYRING_UNKNOWN_ID));
}

/* Looks at the first stored object of a kind. Leaves *ret alone if there is none. */
static int find_key_in_use(struct controller *controller, enum kind_id kind, char **ret,
                           struct error *err)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[kind], NULL);
    CLEANUP(store_page_release) struct store_page page = {0};
    int r = lookup_now(controller, &(struct store_range){prefix, .prefix = true, .limit = 1}, &page,
                       err);
    if (page.count)
        *ret = key_behind(page.entries);
    return r;
}

static int open_keyring(struct controller *controller, struct error *err)
{
    AUTO_FREE char *signing = NULL;
    AUTO_FREE char *sealing = NULL;
    int r = find_key_in_use(controller, KIND_REVISION, &signing, err);
    if (r == 0)
        r = find_key_in_use(controller, KIND_SECRET, &sealing, err);
    if (r < 0)
        return r;
    struct keyring_use use = {signing, sealing, .are_given = controller->role->in_cluster};
    return keyring_open(controller->role->keys_folder, &use, &controller->keyring, err);
}

/* May be tried again. */
static int open_data(struct controller *controller, struct error *err)
{
    bool is_shared = controller->role->in_cluster;
    struct installation installation = {controller, .only_adds = is_shared};
    int r = controller->keyring ? 0 : open_keyring(controller, err);
    if (r == 0)
        r = bundle_files_prepare(is_shared || controller->role->controllers_running > 0, err);
    if (r == 0)
        r = built_in_install(&installation, err);
    if (r == 0 && installation.was_interrupted)
        return error_say(err, -EBUSY, "%s", installation.error.message);
    return r < 0 ? r : admission_start(controller, err);
}

static void audit_and_log(const struct http_request *request, const struct http_summary *summary,
                          void *arg)
{
    audit_summarise(request, summary, arg);
    visits_log(request, summary, arg);
}

static struct http_server *serve(struct controller *controller, enum role_socket socket)
{
    const struct role *role = controller->role;
    struct http_server_options options = {
        .header_timeout_ms = role->settings.header_timeout_ms,
        .client_timeout_ms = role->settings.client_timeout_ms,
        .keep_alive_ms = role->settings.keep_alive_ms,
        .on_request = api_handle,
        .on_summary = role->settings.access_log && socket == ROLE_SOCKET_API ? audit_and_log
                                                                             : audit_summarise,
        .arg = controller,
    };
    if (socket == ROLE_SOCKET_API)
        edge_equip(&options, role, TLS_LISTENER_API, role->sockets[socket]);
    return http_server_new(role->loop, role->sockets[socket], &options);
}

static int start_alone(struct controller *controller, int *lock, struct error *err)
{
    int r = open_data(controller, err);
    if (r < 0)
        return r;
    controller->staffing = staffing_new(controller);
    controller->logs = logs_new(controller);
    controller->feed = feed_start(controller);
    controller->members = members_new(controller);
    controller->collector = collector_start(controller);
    post_resume(controller);
    edge_warn_of_plain_invoke(controller->role);
    relief_prepare(controller, take_fd(lock), serve(controller, ROLE_SOCKET_API),
                   serve(controller, ROLE_SOCKET_LOCAL_API));
    role_announce_ready();
    return 0;
}

static void end_pause(void *is_over)
{
    *(bool *)is_over = true;
}

static void pause_while_serving(uv_loop_t *loop, int64_t ms)
{
    bool is_over = false;
    struct timer *timer = timer_new(loop, end_pause, &is_over);
    timer_start(timer, ms);
    while (!is_over)
        uv_run(loop, UV_RUN_ONCE);
    timer_free(timer);
}

/* Waits for the store, and meanwhile tells whoever asks why. */
static int open_data_patiently(struct controller *controller, struct error *err)
{
    struct error cause = {"the store has not answered yet"};
    controller->hindrance = cause.message;
    int r;
    while (call_status_of(r = open_data(controller, err)) == 503) {
        if (strcmp(cause.message, err->message) != 0)
            log_warning("waiting for the store: %s", err->message);
        cause = *err;
        pause_while_serving(controller->role->loop, STORE_RETRY_MS);
    }
    controller->hindrance = NULL;
    return r;
}

static int start_in_cluster(struct controller *controller, struct error *err)
{
    /* A member whose node has vanished must not hold up syncs. Connections inherit this. */
    const struct role *role = controller->role;
    unsigned patience_ms = (unsigned)role->settings.client_timeout_ms;
    setsockopt(role->sockets[ROLE_SOCKET_API], IPPROTO_TCP, TCP_USER_TIMEOUT, &patience_ms,
               sizeof patience_ms);

    struct http_server *server = serve(controller, ROLE_SOCKET_API);
    int r = open_data_patiently(controller, err);
    if (r < 0)
        return r;
    controller->feed = feed_start(controller);
    controller->departure = departure_new(controller, server);
    controller->leader = leader_start(controller, departure_hasten);
    return 0;
}

int controller_start(const struct role *role, struct error *err)
{
    AUTO_FREE struct controller *controller = xmalloc(sizeof *controller);
    *controller = (struct controller){.role = role};

    struct store_options store_options = {role->store_url, HISTORY_CHANGES, HISTORY_BYTES};
    AUTO_CLOSE int lock = -1;
    int r = queue_check(role->queue_url, err);
    if (r == 0 && !role->in_cluster)
        r = relief_take_lock(&lock, err);
    if (r == 0)
        r = store_open(role->loop, &store_options, &controller->store, err);
    if (r < 0)
        return r;
    controller->transactions = transactions_new(role->loop, controller->store);
    metrics_register(figures_of_controller, controller);
    if (role->in_cluster)
        return start_in_cluster(take_ptr(&controller), err);

    r = start_alone(controller, &lock, err);
    if (r < 0) {
        keyring_free(controller->keyring);
        free(controller->transactions);
        store_close(controller->store);
        return r;
    }
    controller = NULL;
    return 0;
}
