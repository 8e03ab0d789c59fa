/* pod.h: one pod, from when Kubernetes first shows it until it is gone. It joins what Kubernetes
 * and the gate say of it, passes that on to its pool or its tenant, and has it relabelled or
 * deleted in the background. */
#pragma once

#include "executor/kubernetes/kubernetes.h"

/* A pod only ever moves down this list, but for a generic one whose connection breaks. */
enum pod_state {
    POD_BOOTING, /* or it has yet to say */
    POD_GENERIC,
    POD_FOUND, /* loaded by an earlier executor, and not yet offered */
    POD_TAKEN,
    POD_DISCARDED,
};

struct pod {
    struct driver *driver;
    char *name, *uid;
    char *host; /* NULL until it has an address */
    char *trust;
    enum pod_state state;
    struct control *control;

    char *pool_name; /* NULL once Kubernetes has relabelled it */
    bool is_extra;   /* no Deployment made it */
    struct pod_pool *pool;
    struct list_node pool_node;

    struct container *tenant;
    json_t *greeting; /* while it is POD_FOUND */
    bool has_greeted, gate_runs, is_deleted;

    bool is_image;       /* it runs a ready-made one */
    bool has_sidecar;    /* or its Runtime's */
    struct pod_log *log; /* of either, once it has started */
    int64_t keep_ms;     /* after its tenant has ended */

    char *trouble;         /* what keeps it from booting, or NULL */
    char *refusal;         /* why it has not been relabelled or deleted, or NULL */
    json_t *wanted_labels; /* NULL unless it is to be relabelled */
    struct client_call *call;
    struct timer *chore;
    int64_t retry_ms;
};

/* For the mirror; arg is the driver. */
void pod_put(json_t *object, void *arg);
void pod_remove(json_t *object, void *arg);

/* Whether it runs, and may have a function, but has not said. */
bool pod_owes_greeting(const struct pod *pod);

/* Lets the executor claim it, if an earlier one loaded it. */
void pod_offer(struct pod *pod);

/* Gives it to a container for good, and labels it as the function's. */
void pod_take(struct pod *pod, struct container *tenant, const char *namespace,
              const char *function, int64_t revision);

/* Forgets its tenant, and has it deleted after the delay. */
void pod_discard(struct pod *pod, int64_t delay_ms);

/* Whether its Deployment would take a function down with it. */
bool pod_awaits_relabelling(const struct pod *pod);

void pod_let_go(struct pod *pod);
