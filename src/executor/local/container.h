/* container.h: one sandbox, from launch to end, through the messages of docs/specialization.md.
 *
 *   BOOTING ─ready→ LINKING ─its network→ GENERIC ─an order, and its code→ LOADING ─loaded→ LOADED
 *
 * From any of these it goes to ENDING, and is freed when its control socket closes. */
#pragma once

#include "base/error.h"
#include "executor/local/code.h"
#include "executor/local/local.h"

struct launcher;
struct network;

struct fork {
    struct list_node node;
    int64_t number;
    pid_t pid; /* 0 until the agent has said */
    bool has_started, is_stopping;
};

enum container_state {
    CONTAINER_BOOTING,
    CONTAINER_LINKING, /* passed at once unless its network has a way out */
    CONTAINER_GENERIC,
    CONTAINER_LOADING,
    CONTAINER_LOADED,
    CONTAINER_REPORTING, /* adopted, and its agent has yet to say what runs in it */
    CONTAINER_ENDING,
};

struct container {
    struct driver *driver;
    char *id;
    enum container_state state;
    struct timer *deadline; /* of the state */
    struct channel *control;
    struct output *output;
    int pidfd;               /* of the agent */
    char *network_mode;      /* NULL if it was adopted */
    struct network *network; /* NULL unless it has a way out */
    int64_t network_bytes;
    pid_t runtime_pid;
    uid_t uid;
    struct cgroup_limits limits; /* of instance 0, which shares its cgroup with the agent */

    struct pool *pool; /* while it is in one */
    struct list_node pool_node;
    int64_t pool_bytes;

    void *owner;
    struct program *program; /* NULL if it was adopted */
    struct container_order order;
    struct code_waiter code_waiter;
    struct container_load load;
    int64_t phase_began_us;

    json_t *record; /* what the keeper holds; NULL until it has loaded */
    bool is_frozen;
    struct list forks;
    struct fork *spare; /* one of them, made ahead and given to nobody yet */
    int64_t last_fork;
    int64_t left_by_forks; /* at most this many bytes, in /tmp and the like, of cgroups now gone */

    char *failure; /* the first reason for its end */
    bool failure_is_transient;
    bool hit_rlimit;
};

/* pool is NULL for one that is wanted at once. A sandbox that cannot be made ends like any other, a
 * moment later. */
struct container *container_launch(struct driver *driver, struct launcher *launcher,
                                   const char *network, struct pool *pool);

/* The steps that adoption shares. They take the descriptors. A negative timeout is none. */
struct container *container_new(struct driver *driver, const char *id, uid_t uid);
void container_connect(struct container *container, int control, int log);
void container_adopt_network(struct container *container, int line);
void container_enter_state(struct container *container, enum container_state state,
                           int64_t timeout_ms);

/* The rest are the operations of driver.h. */
struct container *container_start(struct program *program, const struct container_order *order,
                                  void *owner);
int container_fork(struct container *container, struct container_fork *ret, struct error *err);
void container_set_frozen(struct container *container, bool frozen);
void container_stop(struct container *container, int64_t instance);
char *container_instance_id(const struct container *container, int64_t instance);
char *container_instance_address(const struct container *container, int64_t instance);
int64_t container_process_id(const struct container *container, int64_t instance);
