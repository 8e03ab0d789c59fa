#include "controller/controller.h"

#include "base/installation.h"
#include "controller/api.h"
#include "controller/bundle_files.h"
#include "controller/feed.h"
#include "controller/keyring.h"
#include "controller/layout.h"
#include "controller/logs.h"
#include "controller/lookup.h"
#include "controller/members.h"
#include "controller/post.h"
#include "controller/runtimes.h"
#include "controller/staffing.h"
#include "controller/transaction.h"
#include "controller/trigger_types.h"

enum { HISTORY_CHANGES = 20000, HISTORY_BYTES = 64 * MIB };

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
    return xstrdup(json_text_at(signature, "key", "unknown"));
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

static int open_data(struct controller *controller, struct error *err)
{
    controller->transactions = transactions_new(controller->role->loop, controller->store);
    if (!controller->role->in_cluster)
        controller->staffing = staffing_new(controller);

    AUTO_FREE char *runtimes = installation_path("runtimes");
    int r = open_keyring(controller, err);
    if (r == 0)
        r = bundle_files_prepare(err);
    if (r == 0)
        r = runtimes_install(controller, runtimes, err);
    return r < 0 ? r : trigger_types_install(controller, err);
}

static void serve(struct controller *controller)
{
    const struct role *role = controller->role;
    controller->logs = logs_new(controller);
    controller->feed = feed_start(controller);
    controller->members = members_new(controller);
    post_resume(controller);

    struct http_server_options options = {
        .header_timeout_ms = role->settings.header_timeout_ms,
        .client_timeout_ms = role->settings.client_timeout_ms,
        .keep_alive_ms = role->settings.keep_alive_ms,
        .on_request = api_handle,
        .arg = controller,
    };
    http_server_new(role->loop, role->sockets[ROLE_SOCKET_API], &options);
    if (!role->in_cluster)
        http_server_new(role->loop, role->sockets[ROLE_SOCKET_LOCAL_API], &options);
    role_announce_ready();
}

int controller_start(const struct role *role, struct error *err)
{
    AUTO_FREE struct controller *controller = xmalloc(sizeof *controller);
    *controller = (struct controller){.role = role};

    struct store_options store_options = {role->store_url, HISTORY_CHANGES, HISTORY_BYTES};
    int r = store_open(role->loop, &store_options, &controller->store, err);
    if (r < 0)
        return r;
    r = open_data(controller, err);
    if (r < 0) {
        keyring_free(controller->keyring);
        free(controller->transactions);
        store_close(controller->store);
        return r;
    }
    serve(take_ptr(&controller));
    return 0;
}
