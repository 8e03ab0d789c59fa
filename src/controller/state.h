/* state.h: the controller's parts. They last as long as the process.
 *
 *   api ──► edit ──► transaction ──► store ──► feed ──► watch ──► members (sync)
 *    │       └─ objects, functions, triggers, secrets
 *    ├──► bundles ──► bundles/
 *    ├──► post ──► queue
 *    └──► logs ──► logs/
 *
 * Until the queue is used, no object is held in memory: each request reads what it needs, so
 * neither the controller's size nor its start grows with what is deployed. */
#pragma once

#include "base/list.h"
#include "model/role.h"

struct http_server;

struct controller {
    const struct role *role;
    struct store *store;
    struct keyring *keyring;
    struct transactions *transactions;
    struct feed *feed;
    struct members *members;
    struct staffing
        *staffing; /* NULL in a cluster, where each trigger controller is a Deployment */
    struct logs *logs;
    struct post *post; /* NULL until the queue is first used */
    struct list replies;

    /* Only in a cluster, where members, logs and post are NULL but in the leader. */
    const char *hindrance; /* why it has not started yet; NULL once it has */
    struct leader *leader;
    struct duties *duties;
    struct departure *departure;
    struct list relayed_streams;
    bool is_leaving; /* it no longer listens */
};
