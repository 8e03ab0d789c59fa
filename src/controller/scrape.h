/* scrape.h: gathers every role's metrics, for one answer.
 *
 *   GET /metrics ──► a REPORT line down each member's watch
 *        ▲                                 │
 *        └── POST /v1/members/NAME/metrics ◄┘
 *
 * So no role has a port for it, nothing is sent or kept between scrapes, and a cluster is no
 * different from one machine. A process that does not answer in time is shown as down. */
#pragma once

#include "controller/reply.h"

/* A member of a watch. */
struct reporter {
    struct list_node node;
    struct reply *watch;
    char *process, *role;
};

/* Does nothing unless the call is a member's that offers reports. Borrows both until it leaves. */
void reporter_join(struct reporter *reporter, struct reply *watch, const struct call *call);
void reporter_leave(struct reporter *reporter);

/* The first is for Prometheus. The second gives JSON, of the call's namespace if it has one. */
void scrape_text(const struct call *call);
void scrape_json(const struct call *call);

void scrape_receive(const struct call *call);
