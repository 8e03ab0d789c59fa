#include "controller/endpoints.h"

#include "controller/about.h"
#include "controller/backup.h"
#include "controller/builds.h"
#include "controller/bundles.h"
#include "controller/carriers.h"
#include "controller/dead_letters.h"
#include "controller/dispatch.h"
#include "controller/functions.h"
#include "controller/history.h"
#include "controller/leases.h"
#include "controller/listing.h"
#include "controller/logs.h"
#include "controller/members.h"
#include "controller/objects.h"
#include "controller/relay.h"
#include "controller/restore.h"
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

const struct endpoint endpoints[] = {
    {"GET", "/healthz", ACCESS_OPEN, NULL, about_health, .place = EVEN_STARTING},
    {"GET", "/readyz", ACCESS_OPEN, NULL, about_readiness, .place = EVEN_STARTING},

    {"GET", "/v1/server", ACCESS_TOKEN, "", about_server, .place = EVEN_STARTING},
    {"GET", "/v1/keys", ACCESS_TOKEN, "", about_keys},
    {"GET", "/v1/node", ACCESS_TOKEN, "", relay_node},
    {"GET", "/v1/objects", ACCESS_TOKEN, LISTING " kinds member", listing_start,
     .place = LEADER_IF_MEMBER},
    {"POST", "/v1/sync", ACCESS_TOKEN, "", members_sync, .place = LEADER},
    {"GET", "/v1/members", ACCESS_TOKEN, "", members_list, .place = LEADER},
    {"POST", "/v1/members/{name}/ack", ACCESS_ROLE, "", members_acknowledge, SMALL_BODY,
     .place = LEADER},
    {"GET", "/v1/leases/{name}", ACCESS_TOKEN, "", leases_get},
    {"PUT", "/v1/leases/{name}", ACCESS_ROLE, "", leases_take, SMALL_BODY},
    {"DELETE", "/v1/leases/{name}", ACCESS_ROLE, "holder", leases_give_up},
    {"POST", "/v1/logs", ACCESS_ROLE, "", logs_receive, LOGS_BODY, .place = LEADER},
    {"GET", "/v1/queue", ACCESS_TOKEN, "carrier", dispatch_stream, .place = LEADER},
    {"POST", "/v1/queue", ACCESS_TOKEN, "", carriers_write, CARRIER_BODY, .place = LEADER},
    {"GET", "/v1/backup", ACCESS_TOKEN, "", backup_send, .place = LEADER},
    {"POST", "/v1/restore", ACCESS_TOKEN, "", restore_receive, .place = LEADER},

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
     EVENT_BODY_IF_ASYNC, .place = LEADER_IF_ASYNC},
    {"*", SPACE "/functions/{target}/invoke/{path}", ACCESS_TOKEN, NULL, sending_invoke,
     EVENT_BODY_IF_ASYNC, .place = LEADER_IF_ASYNC},
    {"GET", SPACE "/functions/{name}/activity", ACCESS_TOKEN, "", relay_activity},
    {"GET", SPACE "/functions/{name}/logs", ACCESS_TOKEN, "since request tail follow build",
     logs_serve, .place = LEADER},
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

    {"POST", SPACE "/topics/{topic}/events", ACCESS_TOKEN, "", sending_publish, EVENT_BODY,
     .place = LEADER},
    {"GET", SPACE "/topics", ACCESS_TOKEN, "", topics_list, .place = LEADER},
    {"DELETE", SPACE "/topics/{topic}", ACCESS_TOKEN, "", topics_purge, .place = LEADER},
    {"POST", SPACE "/triggers/{name}/events", ACCESS_TOKEN, "position overlap", sending_fire,
     EVENT_BODY, .place = LEADER},
    {"GET", SPACE "/triggers/{name}/history", ACCESS_TOKEN, "limit", history_get, .place = LEADER},
    {"POST", SPACE "/triggers/{name}/history", ACCESS_TOKEN, "", history_append, LOGS_BODY,
     .place = LEADER},
    {"GET", SPACE "/results/{result}", ACCESS_TOKEN, "wait", results_get, .place = LEADER},
    {"GET", SPACE "/dead-letters", ACCESS_TOKEN, "trigger function limit continue",
     dead_letters_list, .place = LEADER},
    {"DELETE", SPACE "/dead-letters", ACCESS_TOKEN, "trigger function", dead_letters_purge,
     .place = LEADER},
    {"POST", SPACE "/dead-letters/replay", ACCESS_TOKEN, "trigger function", dead_letters_replay,
     .place = LEADER},
    {"GET", SPACE "/dead-letters/{letter}", ACCESS_TOKEN, "", dead_letters_get, .place = LEADER},
    {"DELETE", SPACE "/dead-letters/{letter}", ACCESS_TOKEN, "", dead_letters_purge,
     .place = LEADER},
    {"POST", SPACE "/dead-letters/{letter}/replay", ACCESS_TOKEN, "", dead_letters_replay,
     .place = LEADER},
    {0},
};
