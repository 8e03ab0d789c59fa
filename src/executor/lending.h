/* lending.h: lends the slots of instances to routers, and takes them back. See docs/router-link.md.
 */
#pragma once

#include "executor/state.h"
#include "http/lines.h"

struct router {
    struct executor *executor;
    struct list_node node;
    char *name;
    struct lines *lines;
    bool has_said_hello, has_said_goodbye;
    struct timer *absence; /* NULL until its link breaks; it keeps its loans while this runs */
    struct map demands;    /* by target */
};

/* From a router. Each touches the workload. */
void lending_on_load(struct router *router, struct workload *workload,
                     const struct autoscaler_load *load);
void lending_on_hold(struct router *router, struct instance *instance, int64_t slots);
void lending_on_lasting(struct router *router, struct instance *instance, int64_t slots);
void lending_on_return(struct router *router, struct instance *instance, int64_t slots);
/* Its link has broken, and it is lent nothing more. */
void lending_on_router_absent(struct router *router);
/* Frees its slots. Unless it can vouch for them, those that may be in a call are replaced. */
void lending_on_router_lost(struct router *router, bool is_vouched_for);

/* Lends what is free to the routers that need it most, and recalls from those with too much. */
void lending_distribute(struct workload *workload);

void lending_recall_all(struct instance *instance);

/* Whether no router can be sending the instance a call. */
bool lending_is_idle(const struct instance *instance);

/* Tells the holders that the instance has ended, and forgets its loans. */
void lending_on_gone(struct instance *instance, const char *reason);

/* Has the calls that wait for the workload fail with this Kaon-Error. */
void lending_refuse(struct workload *workload, const char *error, const char *message);
void lending_refuse_target(struct router *router, const char *target, const char *error,
                           const char *message);

/* For a workload with no instance. */
void lending_forget(struct workload *workload);
