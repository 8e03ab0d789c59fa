/* tenant.h: a container in a cluster, which is one revision's stay in one pod: it waits for the
 * pod, is loaded into it, and ends with it. */
#pragma once

#include "executor/kubernetes/pod.h"

enum tenant_state {
    TENANT_WAITING,  /* for a pod */
    TENANT_SHIPPING, /* its bundles are on their way */
    TENANT_LOADING,
    TENANT_LOADED,
    TENANT_STOPPING, /* the gate has been told, and passes on the last logs */
    TENANT_ENDED,    /* its owner is about to be told */
};

struct container {
    struct driver *driver;
    void *owner;
    enum tenant_state state;
    struct timer *deadline, *hush;
    char *id;
    char *function_uid;
    int64_t revision;

    struct list_node waiting; /* in its pool's line */
    int64_t waiting_since;
    bool has_made_room;

    struct pod *pod; /* NULL before it has one, and once that has gone */
    char *address, *pass;
    bool is_leaving;

    /* Until it has loaded. */
    struct program *program;
    json_t *specialize;
    struct shipment *shipment;
    bool asked_for_template;
    struct container_load load;
    int64_t phase_began_us;

    struct list processes;
    int64_t last_fork;
    bool is_frozen, awaits_weighing;

    struct container_exit exit; /* owns its message */
};

/* For driver_ops. */
struct container *tenant_start(struct program *program, const struct container_order *order,
                               void *owner);
void tenant_stop(struct container *container, int64_t instance);
char *tenant_instance_id(const struct container *container, int64_t instance);
char *tenant_instance_address(const struct container *container, int64_t instance);
char *tenant_instance_pass(const struct container *container, int64_t instance);
const char *tenant_pod_name(const struct container *container);

/* From its pool. */
void tenant_move_in(struct container *container, struct pod *pod);

/* Offers the executor what the pod's gate says that it runs, or discards the pod. */
void tenant_adopt(struct pod *pod, const json_t *greeting);

/* For a pod that has yet to be offered: passes its logs on, and keeps its greeting true. */
void tenant_note_early_message(const struct pod *pod, const json_t *message);

/* From its pod. None frees the container, or parts it from a pod that is still there. */
void tenant_on_message(struct container *container, const json_t *message);
void tenant_on_leaving(struct container *container);
void tenant_on_lost(struct container *container, const struct container_exit *exit);
void tenant_on_pod_gone(struct container *container);
