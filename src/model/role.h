/* role.h: what each role is started with. */
#pragma once

#include <uv.h>

#include "model/settings.h"

/* Names in a server's data folder. */
#define DATA_ADMIN_TOKEN "admin.token" /* one line */
#define DATA_STORE_URL "sqlite:store.db"
#define DATA_QUEUE_URL "sqlite:queue.db"
#define DATA_KEYS "keys"
#define DATA_RUN "run"                   /* what lasts only while the server runs */
#define DATA_PRIVATE DATA_RUN "/private" /* the sockets of instances */
#define DATA_API_SOCKET DATA_RUN "/api.sock"
#define DATA_INVOKE_SOCKET DATA_RUN "/invoke.sock"
#define DATA_CALL_SOCKET DATA_RUN "/call.sock" /* for context.call; every sandbox sees it */
#define DATA_EXECUTOR_SOCKET DATA_RUN "/executor.sock"
#define DATA_SERVER_FILE DATA_RUN "/server.json" /* pid, listen, api, invoke; there once ready */

/* With a type after it: the role of that type's controller, and the name of its program. */
#define ROLE_TRIGGER "trigger-"
#define ROLE_TRIGGER_PROGRAM "kaon-" ROLE_TRIGGER

/* In a cluster, the leases by which one of each leads. */
#define LEASE_CONTROLLER "controller"
#define LEASE_EXECUTOR "executor"
#define LEASE_BUILDER "builder"

/* The listening sockets that a role inherits, by role. */
enum role_socket {
    ROLE_SOCKET_API = 0,       /* controller: --api */
    ROLE_SOCKET_LOCAL_API = 1, /* controller: DATA_API_SOCKET */
    ROLE_SOCKET_CREW = 2,      /* controller: its line to the supervisor */
    ROLE_SOCKET_PUBLIC = 0,    /* router: --listen */
    ROLE_SOCKET_INVOKE = 1,    /* router: --invoke */
    ROLE_SOCKET_CALLS = 2,     /* router: DATA_CALL_SOCKET */
    ROLE_SOCKET_EXECUTOR = 0,  /* executor: DATA_EXECUTOR_SOCKET */
    ROLE_SOCKET_KEEPER = 1,    /* executor: its line to the supervisor */
};
enum { ROLE_SOCKET_COUNT = 3 };

/* In a cluster each role is a pod, and listens on these. */
enum role_port {
    ROLE_PORT_PUBLIC = 8080,
    ROLE_PORT_INVOKE = 8081,
    ROLE_PORT_CALLS = 8082,
    ROLE_PORT_API = 8090,
    ROLE_PORT_EXECUTOR = 8092,
    ROLE_PORT_PROBES = 8099, /* every role: /healthz, and /readyz once it has announced itself */
};

/* Lives as long as the process, whose working folder is the data folder. */
struct role {
    const char *name; /* "controller", "router-0", or in a cluster its pod's */
    bool in_cluster;  /* there is no supervisor, and there may be several of this role */
    const char *data_dir;

    /* See briefing.h. Each is NULL for a role that has no need of it. */
    const char *api_token;    /* its own */
    const char *role_token;   /* what those that handle calls and sandboxes show one another */
    const char *admin_token;  /* the controller's */
    const char *admin_digest; /* a router's */

    const char *api_address, *invoke_address, *executor_address; /* as net.h writes them */
    const char *public_address;
    const char *store_url, *queue_url;
    const char *keys_folder;

    /* Only in a cluster, where executor_address is NULL: the executor's lease has it. */
    const char *own_host;      /* the pod's IP address, in brackets if it is IPv6 */
    const char *calls_address; /* the routers' Service for context.call; numeric */

    int sockets[ROLE_SOCKET_COUNT]; /* in a cluster, -1 for those that only a supervisor has */
    struct settings settings;
    const json_t *host; /* what sandboxes can have here: ownUids, cgroups, notices */
    /* On one machine, when this role was started. After an upgrade some are of the old release. */
    size_t controllers_running, routers_running;
    uv_loop_t *loop;
};

/* What the supervisor tells roles, beside SIGTERM. */
enum {
    ROLE_SIGNAL_CLOSING = SIGUSR1,  /* router: the server is stopping, so take no public call */
    ROLE_SIGNAL_RELIEVED = SIGUSR2, /* router, controller: leave the listeners to a successor */
};

/* Tells the supervisor, or the probes, that the role now serves. Later calls do nothing. */
void role_announce_ready(void);

/* For a role with no supervisor to tell. */
void role_stand_alone(void);
bool role_is_ready(void);

/* The descriptor on which that is said, and the first of the inherited sockets. */
enum { ROLE_READY_FD = 3, ROLE_FIRST_SOCKET_FD = 4 };
