/* state.h: the controller's parts. They last as long as the process.
 *
 *   api ──► edit ──► transaction ──► store ──► feed ──► watch ──► members (sync)
 *    │       └─ objects, functions, triggers, secrets
 *    ├──► bundles ──► bundles/
 *    ├──► post ──► queue
 *    └──► logs ──► logs/
 *
 * Until the queue is used, no object is held in memory: each request reads what it needs, so
 * neither the controller's size nor its start grows with what is deployed. The index of routes is
 * likewise made only once it is needed. */
#pragma once

#include "base/list.h"
#include "model/role.h"

struct http_server;

struct controller {
    const struct role *role;
    struct store *store;
    struct keyring *keyring;
    struct transactions *transactions;
    struct route_index *routes; /* NULL until a token of one namespace makes a route */
    struct admission *admission;
    struct audit *audit; /* NULL until there is something to record or read */
    struct feed *feed;
    struct members *members;
    struct staffing
        *staffing; /* NULL in a cluster, where each trigger controller is a Deployment */
    struct logs *logs;
    struct post *post; /* NULL until the queue is first used */
    struct list replies;
    struct relief *relief; /* NULL in a cluster */
    struct list relayed_streams;
    bool is_leaving; /* it no longer listens, and should start no write of its own accord */
    struct collector *collector;         /* in a cluster, NULL until it leads */
    bool is_rotating;                    /* the keyring may be replaced at any turn of the loop */
    struct scrapes *scrapes;             /* NULL until a role has offered metrics */
    struct queue_figures *queue_figures; /* NULL until the queue has been surveyed for them */
    struct usage_keeper *usage; /* NULL until a function has run, or its usage is asked for */

    /* Only in a cluster, where members, logs and post are NULL but in the leader. */
    const char *hindrance; /* why it has not started yet; NULL once it has */
    struct leader *leader;
    struct duties *duties;
    struct departure *departure;
};
