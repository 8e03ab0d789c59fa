#include "controller/endpoints.h"

#include "controller/about.h"
#include "controller/audit.h"
#include "controller/backup.h"
#include "controller/builds.h"
#include "controller/bundles.h"
#include "controller/carriers.h"
#include "controller/collector.h"
#include "controller/console.h"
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
#include "controller/rotation.h"
#include "controller/scrape.h"
#include "controller/secrets.h"
#include "controller/sending.h"
#include "controller/sessions.h"
#include "controller/tokens.h"
#include "controller/topics.h"
#include "controller/trigger_status.h"
#include "controller/usage.h"

/* Room for the largest Secret with every byte escaped. */
#define OBJECT_BODY (8 * MIB)
#define LOGS_BODY (4 * MIB)
#define USAGE_BODY (4 * MIB)
#define CARRIER_BODY (96 * MIB)
#define REPORT_BODY (32 * MIB)
#define SMALL_BODY (4 * KIB)

#define SPACE "/v1/namespaces/{namespace}"
#define AUDITING "since before token limit"
#define LISTING "limit continue labelSelector watch resourceVersion bookmarks"

#define BY_LEADERS (BY_EXECUTOR | BY_BUILDER)
#define BY_MEMBERS (BY_ROUTER | BY_EXECUTOR | BY_BUILDER | BY_TRIGGER)

const struct endpoint endpoints[] = {
    {"GET", "/healthz", ACCESS_OPEN, NULL, about_health, .place = EVEN_STARTING},
    {"GET", "/readyz", ACCESS_OPEN, NULL, about_readiness, .place = EVEN_STARTING},
    {"GET", "/", ACCESS_OPEN, NULL, console_serve, .place = EVEN_STARTING},
    {"HEAD", "/", ACCESS_OPEN, NULL, console_serve, .place = EVEN_STARTING},
    {"GET", "/console/{file}", ACCESS_OPEN, NULL, console_serve, .place = EVEN_STARTING},
    {"HEAD", "/console/{file}", ACCESS_OPEN, NULL, console_serve, .place = EVEN_STARTING},

    {"GET", "/v1/server", ACCESS_ANY | NARROWED, "", about_server, .place = EVEN_STARTING},
    {"GET", "/v1/keys", ACCESS_VIEW | BY_EXECUTOR | NARROWED, "", about_keys},
    {"POST", "/v1/keys/rotate", ACCESS_ADMIN, "key", rotation_start, .place = LEADER},
    {"POST", "/v1/gc", ACCESS_ADMIN, "", collector_run_now, .place = LEADER},
    {"GET", "/v1/node", ACCESS_VIEW | NARROWED, "", relay_node},
    {"GET", "/v1/objects", ACCESS_VIEW | BY_PLATFORM | NARROWED, LISTING " kinds member",
     listing_start, .place = LEADER_IF_MEMBER},
    {"POST", "/v1/sync", ACCESS_DEPLOY | NARROWED | ROUTINE, "", members_sync, .place = LEADER},
    {"GET", "/v1/members", ACCESS_VIEW | NARROWED, "", members_list, .place = LEADER},
    {"POST", "/v1/members/{name}/ack", ACCESS_ROLE | BY_MEMBERS | ROUTINE, "", members_acknowledge,
     SMALL_BODY, .place = LEADER},
    {"GET", "/v1/leases/{name}", ACCESS_VIEW | BY_ROUTER | BY_LEADERS, "", leases_get},
    {"PUT", "/v1/leases/{name}", ACCESS_ROLE | BY_LEADERS | ROUTINE, "", leases_take, SMALL_BODY},
    {"DELETE", "/v1/leases/{name}", ACCESS_ROLE | BY_LEADERS | ROUTINE, "holder", leases_give_up},
    {"POST", "/v1/logs", ACCESS_ROLE | BY_EXECUTOR | BY_BUILDER | ROUTINE, "", logs_receive,
     LOGS_BODY, .place = LEADER},
    {"GET", "/v1/queue", ACCESS_ADMIN | BY_TRIGGER, "carrier", dispatch_stream, .place = LEADER},
    {"POST", "/v1/queue", ACCESS_ADMIN | BY_TRIGGER | ROUTINE, "", carriers_write, CARRIER_BODY,
     .place = LEADER},
    {"GET", "/v1/backup", ACCESS_ADMIN | SENSITIVE, "", backup_send, .place = LEADER},
    {"POST", "/v1/restore", ACCESS_ADMIN, "", restore_receive, .place = LEADER},

    {"GET", "/v1/identity", ACCESS_ANY | BY_PLATFORM | NARROWED, "", tokens_describe_caller},
    {"POST", "/v1/tickets", ACCESS_VIEW | NARROWED, "", sessions_issue_ticket},
    {"POST", "/v1/sessions", ACCESS_VIEW | NARROWED | TAKES_TICKET, "", sessions_begin},
    {"DELETE", "/v1/sessions/current", ACCESS_VIEW | NARROWED, "", sessions_end},
    {"GET", "/v1/tokens", ACCESS_ADMIN | NARROWED, "", tokens_list},
    {"POST", "/v1/tokens", ACCESS_ADMIN, "", tokens_create, SMALL_BODY},
    {"DELETE", "/v1/tokens/{name}", ACCESS_ADMIN, "", tokens_revoke},
    {"GET", "/v1/audit", ACCESS_ADMIN | NARROWED, AUDITING, audit_list},
    {"GET", SPACE "/audit", ACCESS_ADMIN, AUDITING, audit_list},
    {"GET", SPACE "/tokens", ACCESS_ADMIN, "", tokens_list},
    {"POST", SPACE "/tokens", ACCESS_ADMIN, "", tokens_create, SMALL_BODY},
    {"DELETE", SPACE "/tokens/{name}", ACCESS_ADMIN, "", tokens_revoke},

    {"GET", "/metrics", ACCESS_VIEW, "", scrape_text, .place = LEADER},
    {"GET", "/v1/metrics", ACCESS_VIEW, "", scrape_json, .place = LEADER},
    {"GET", SPACE "/metrics", ACCESS_VIEW, "", scrape_json, .place = LEADER},
    {"POST", "/v1/members/{name}/metrics", ACCESS_ROLE | BY_MEMBERS | ROUTINE, "ticket",
     scrape_receive, REPORT_BODY, .place = LEADER},
    {"GET", "/v1/usage", ACCESS_VIEW | NARROWED, "", usage_list, .place = LEADER},
    {"POST", "/v1/usage", ACCESS_ROLE | BY_ROUTER | BY_EXECUTOR | ROUTINE, "batch", usage_receive,
     USAGE_BODY, .place = LEADER},

    {"GET", SPACE "/revisions", ACCESS_VIEW | BY_KIND, LISTING " function", listing_start},
    {"GET", SPACE "/{writable}", ACCESS_VIEW | BY_KIND, LISTING, listing_start},
    {"POST", SPACE "/{writable}", ACCESS_DEPLOY | BY_KIND, "dryRun", objects_create, OBJECT_BODY},
    {"GET", SPACE "/{kind}/{name}", ACCESS_VIEW | BY_PLATFORM | BY_KIND, "", objects_get},
    {"PUT", SPACE "/{writable}/{name}", ACCESS_DEPLOY | BY_TRIGGER | BY_KIND, "dryRun",
     objects_replace, OBJECT_BODY},
    {"PATCH", SPACE "/{writable}/{name}", ACCESS_DEPLOY | BY_KIND, "dryRun", objects_patch,
     OBJECT_BODY},
    {"DELETE", SPACE "/{writable}/{name}", ACCESS_DEPLOY | BY_KIND, "dryRun resourceVersion",
     objects_delete},

    {"POST", SPACE "/bundles", ACCESS_DEPLOY | BY_BUILDER, "", bundles_upload},
    {"GET", SPACE "/bundles/{digest}", ACCESS_DEPLOY | BY_EXECUTOR | BY_BUILDER, "",
     bundles_download},
    {"HEAD", SPACE "/bundles/{digest}", ACCESS_DEPLOY | BY_BUILDER, "", bundles_download},

    {"*", SPACE "/functions/{target}/invoke", ACCESS_INVOKE | BY_TRIGGER | ROUTINE, NULL,
     sending_invoke, EVENT_BODY_IF_ASYNC, .place = LEADER_IF_ASYNC},
    {"*", SPACE "/functions/{target}/invoke/{path}", ACCESS_INVOKE | BY_TRIGGER | ROUTINE, NULL,
     sending_invoke, EVENT_BODY_IF_ASYNC, .place = LEADER_IF_ASYNC},
    {"GET", SPACE "/functions/{name}/activity", ACCESS_VIEW, "", relay_activity},
    {"GET", SPACE "/functions/{name}/logs", ACCESS_VIEW,
     "since request tail follow build positions after", logs_serve, .place = LEADER},
    {"GET", SPACE "/functions/{name}/usage", ACCESS_VIEW, "range", usage_get, .place = LEADER},
    {"POST", SPACE "/functions/{name}/rollback", ACCESS_DEPLOY, "dryRun", functions_roll_back,
     SMALL_BODY},
    {"PATCH", SPACE "/functions/{name}/status", ACCESS_ROLE | BY_EXECUTOR | ROUTINE, "",
     functions_patch_status, OBJECT_BODY},
    {"POST", SPACE "/functions/{name}/cancel", ACCESS_DEPLOY, "", functions_cancel_build,
     SMALL_BODY},
    {"POST", SPACE "/functions/{name}/canary/promote", ACCESS_DEPLOY, "", functions_promote_canary,
     SMALL_BODY},
    {"POST", SPACE "/functions/{name}/canary/abort", ACCESS_DEPLOY, "", functions_abort_canary,
     SMALL_BODY},
    {"POST", SPACE "/functions/{name}/canary/retry", ACCESS_DEPLOY, "", functions_retry_canary,
     SMALL_BODY},
    {"PATCH", SPACE "/revisions/{name}/status", ACCESS_ROLE | BY_BUILDER | ROUTINE, "",
     builds_patch_status, OBJECT_BODY},
    {"PATCH", SPACE "/triggers/{name}/status", ACCESS_ADMIN | BY_TRIGGER | BY_INGRESS | ROUTINE, "",
     trigger_status_patch, OBJECT_BODY},
    {"GET", SPACE "/secrets/{name}/data",
     ACCESS_ROLE | BY_ROUTER | BY_EXECUTOR | BY_BUILDER | BY_TRIGGER, "trigger", secrets_get_data},

    {"POST", SPACE "/topics/{topic}/events", ACCESS_INVOKE | BY_TRIGGER | ROUTINE, "",
     sending_publish, EVENT_BODY, .place = LEADER},
    {"GET", SPACE "/topics", ACCESS_VIEW, "", topics_list, .place = LEADER},
    {"DELETE", SPACE "/topics/{topic}", ACCESS_DEPLOY, "", topics_purge, .place = LEADER},
    {"POST", SPACE "/triggers/{name}/events", ACCESS_INVOKE | BY_TRIGGER | ROUTINE,
     "position overlap", sending_fire, EVENT_BODY, .place = LEADER},
    {"GET", SPACE "/triggers/{name}/history", ACCESS_VIEW | BY_TRIGGER, "limit", history_get,
     .place = LEADER},
    {"POST", SPACE "/triggers/{name}/history", ACCESS_ADMIN | BY_TRIGGER | ROUTINE, "",
     history_append, LOGS_BODY, .place = LEADER},
    {"GET", SPACE "/results/{result}", ACCESS_ANY, "wait", results_get, .place = LEADER},
    {"GET", "/v1/dead-letters", ACCESS_VIEW | NARROWED, "newestFirst limit continue",
     dead_letters_list, .place = LEADER},
    {"GET", "/v1/dead-letters/counts", ACCESS_VIEW | NARROWED, "", dead_letters_list_counts,
     .place = LEADER},
    {"GET", SPACE "/dead-letters", ACCESS_VIEW, "trigger function newestFirst limit continue",
     dead_letters_list, .place = LEADER},
    {"DELETE", SPACE "/dead-letters", ACCESS_DEPLOY, "trigger function", dead_letters_purge,
     .place = LEADER},
    {"POST", SPACE "/dead-letters/replay", ACCESS_DEPLOY, "trigger function", dead_letters_replay,
     .place = LEADER},
    {"GET", SPACE "/dead-letters/{letter}", ACCESS_VIEW, "", dead_letters_get, .place = LEADER},
    {"DELETE", SPACE "/dead-letters/{letter}", ACCESS_DEPLOY, "", dead_letters_purge,
     .place = LEADER},
    {"POST", SPACE "/dead-letters/{letter}/replay", ACCESS_DEPLOY, "", dead_letters_replay,
     .place = LEADER},
    {0},
};
