#include "controller/endpoints.h"

#include "controller/builds.h"
#include "controller/bundles.h"
#include "controller/carriers.h"
#include "controller/dead_letters.h"
#include "controller/dispatch.h"
#include "controller/functions.h"
#include "controller/history.h"
#include "controller/keyring.h"
#include "controller/leases.h"
#include "controller/listing.h"
#include "controller/logs.h"
#include "controller/members.h"
#include "controller/objects.h"
#include "controller/relay.h"
#include "controller/results.h"
#include "controller/secrets.h"
#include "controller/sending.h"
#include "controller/topics.h"
#include "controller/triggers.h"

/* Room for the largest Secret with every byte escaped. */
#define OBJECT_BODY (8 * MIB)
#define LOGS_BODY (4 * MIB)
#define CARRIER_BODY (96 * MIB)
#define SMALL_BODY (4 * KIB)

#define SPACE "/v1/namespaces/{namespace}"
#define LISTING "limit continue labelSelector watch resourceVersion bookmarks"

/* The listeners are served only once the controller is ready, so both probes say the same. */
static void answer_probe(const struct call *call)
{
    AUTO_JSON json_t *body = json_pack("{ss}", "status", "ok");
    http_respond_json(call->request, 200, body);
}

static void describe_server(const struct call *call)
{
    const struct role *role = call->controller->role;
    AUTO_JSON json_t *body =
        json_pack("{ss ss s{sI sI sI}}", "version", KAON_VERSION, "listen", role->public_address,
                  "limits", "maxBody", (json_int_t)role->settings.max_body, "maxBundle",
                  (json_int_t)role->settings.max_bundle, "maxBundleFiles",
                  (json_int_t)role->settings.max_bundle_files);
    http_respond_json(call->request, 200, body);
}

static void list_keys(const struct call *call)
{
    const struct manifest_key *key = keyring_signing_key(call->controller->keyring);
    AUTO_JSON json_t *body = json_pack("{s[o]}", "items", manifest_key_publish(key));
    http_respond_json(call->request, 200, body);
}

const struct endpoint endpoints[] = {
    {"GET", "/healthz", ACCESS_OPEN, NULL, answer_probe},
    {"GET", "/readyz", ACCESS_OPEN, NULL, answer_probe},

    {"GET", "/v1/server", ACCESS_TOKEN, "", describe_server},
    {"GET", "/v1/keys", ACCESS_TOKEN, "", list_keys},
    {"GET", "/v1/node", ACCESS_TOKEN, "", relay_node},
    {"GET", "/v1/objects", ACCESS_TOKEN, LISTING " kinds member", listing_start},
    {"POST", "/v1/sync", ACCESS_TOKEN, "", members_sync},
    {"POST", "/v1/members/{name}/ack", ACCESS_ROLE, "", members_acknowledge, SMALL_BODY},
    {"GET", "/v1/leases/{name}", ACCESS_TOKEN, "", leases_get},
    {"PUT", "/v1/leases/{name}", ACCESS_ROLE, "", leases_take, SMALL_BODY},
    {"DELETE", "/v1/leases/{name}", ACCESS_ROLE, "holder", leases_give_up},
    {"POST", "/v1/logs", ACCESS_ROLE, "", logs_receive, LOGS_BODY},
    {"GET", "/v1/queue", ACCESS_TOKEN, "carrier", dispatch_stream},
    {"POST", "/v1/queue", ACCESS_TOKEN, "", carriers_write, CARRIER_BODY},

    {"GET", SPACE "/revisions", ACCESS_TOKEN, LISTING " function", listing_start},
    {"GET", SPACE "/{writable}", ACCESS_TOKEN, LISTING, listing_start},
    {"POST", SPACE "/{writable}", ACCESS_TOKEN, "dryRun", objects_create, OBJECT_BODY},
    {"GET", SPACE "/{kind}/{name}", ACCESS_TOKEN, "", objects_get},
    {"PUT", SPACE "/{writable}/{name}", ACCESS_TOKEN, "dryRun", objects_replace, OBJECT_BODY},
    {"PATCH", SPACE "/{writable}/{name}", ACCESS_TOKEN, "dryRun", objects_patch, OBJECT_BODY},
    {"DELETE", SPACE "/{writable}/{name}", ACCESS_TOKEN, "dryRun resourceVersion", objects_delete},

    {"POST", SPACE "/bundles", ACCESS_TOKEN, "", bundles_upload},
    {"GET", SPACE "/bundles/{digest}", ACCESS_TOKEN, "", bundles_download},
    {"HEAD", SPACE "/bundles/{digest}", ACCESS_TOKEN, "", bundles_download},

    {"*", SPACE "/functions/{target}/invoke", ACCESS_TOKEN, NULL, sending_invoke,
     EVENT_BODY_IF_ASYNC},
    {"*", SPACE "/functions/{target}/invoke/{path}", ACCESS_TOKEN, NULL, sending_invoke,
     EVENT_BODY_IF_ASYNC},
    {"GET", SPACE "/functions/{name}/activity", ACCESS_TOKEN, "", relay_activity},
    {"GET", SPACE "/functions/{name}/logs", ACCESS_TOKEN, "since request tail follow build",
     logs_serve},
    {"POST", SPACE "/functions/{name}/rollback", ACCESS_TOKEN, "dryRun", functions_roll_back,
     SMALL_BODY},
    {"PATCH", SPACE "/functions/{name}/status", ACCESS_ROLE, "", functions_patch_status,
     OBJECT_BODY},
    {"POST", SPACE "/functions/{name}/cancel", ACCESS_TOKEN, "", functions_cancel_build,
     SMALL_BODY},
    {"PATCH", SPACE "/revisions/{name}/status", ACCESS_ROLE, "", builds_patch_status, OBJECT_BODY},
    {"PATCH", SPACE "/triggers/{name}/status", ACCESS_TOKEN, "", triggers_patch_status,
     OBJECT_BODY},
    {"GET", SPACE "/secrets/{name}/data", ACCESS_ROLE, "", secrets_get_data},

    {"POST", SPACE "/topics/{topic}/events", ACCESS_TOKEN, "", sending_publish, EVENT_BODY},
    {"GET", SPACE "/topics", ACCESS_TOKEN, "", topics_list},
    {"DELETE", SPACE "/topics/{topic}", ACCESS_TOKEN, "", topics_purge},
    {"POST", SPACE "/triggers/{name}/events", ACCESS_TOKEN, "position overlap", sending_fire,
     EVENT_BODY},
    {"GET", SPACE "/triggers/{name}/history", ACCESS_TOKEN, "limit", history_get},
    {"POST", SPACE "/triggers/{name}/history", ACCESS_TOKEN, "", history_append, LOGS_BODY},
    {"GET", SPACE "/results/{result}", ACCESS_TOKEN, "wait", results_get},
    {"GET", SPACE "/dead-letters", ACCESS_TOKEN, "trigger function limit continue",
     dead_letters_list},
    {"DELETE", SPACE "/dead-letters", ACCESS_TOKEN, "trigger function", dead_letters_purge},
    {"POST", SPACE "/dead-letters/replay", ACCESS_TOKEN, "trigger function", dead_letters_replay},
    {"GET", SPACE "/dead-letters/{letter}", ACCESS_TOKEN, "", dead_letters_get},
    {"DELETE", SPACE "/dead-letters/{letter}", ACCESS_TOKEN, "", dead_letters_purge},
    {"POST", SPACE "/dead-letters/{letter}/replay", ACCESS_TOKEN, "", dead_letters_replay},
    {0},
};
