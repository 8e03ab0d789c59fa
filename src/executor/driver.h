/* driver.h: where containers come from. The rest of the executor never asks which driver it has.
 *
 * A container runs one revision. Its first process is instance 0, which either serves calls or is a
 * template from which the others are forked. Loop thread only; no call here calls back before it
 * returns. */
#pragma once

#include "client/client.h"
#include "executor/log_shipper.h"
#include "model/revision.h"
#include "model/role.h"
#include "sandbox/gauge.h"

struct driver;
struct program; /* a revision on a runtime: its code, its compile cache and its pool */
struct container;

struct container_order {
    json_t *files; /* secrets and configs: path to base64 */
    int64_t concurrency;
    bool as_template;
    json_t *note; /* comes back with the container if another executor adopts it */
};

enum { CONTAINER_MAX_PHASES = 4 };

/* Where the time of a start went. */
struct container_phases {
    struct {
        const char *name; /* static */
        int64_t us;
    } items[CONTAINER_MAX_PHASES];
    size_t count;
};

struct container_load {
    bool from_pool;
    bool is_template;
    int64_t code_us;        /* the part of the time that the function's own code took */
    const char *unforkable; /* why it is no template although one was asked for, or NULL */
    struct container_phases phases;
};

struct container_fork {
    int64_t instance;
    bool is_running; /* it was made ahead, so no on_forked follows */
};

struct container_exit {
    const char *message;
    bool out_of_memory;
    bool was_below_limit; /* with out_of_memory: the machine ran out */
    bool transient;       /* nothing is wrong with the revision: try again */
    bool died_forking;    /* a fork that never came to serve */
    bool was_dismissed;   /* whoever runs the machines ended it, which is no crash */
    bool spends_template; /* its forks have left more in memory files than one instance may hold */
};

struct container_events {
    void (*on_loaded)(const struct container_load *load, void *owner);
    void (*on_forked)(int64_t instance, void *owner);
    /* It has come to rest after set_frozen, and its memory can be measured. */
    void (*on_frozen)(void *owner);
    /* There is nowhere to start it, for a cause that may pass. It waits on. May be said again, and
     * with NULL once the cause has passed. */
    void (*on_held_up)(const char *cause, void *owner);
    /* It has loaded and will soon end, whatever we do: it must get no more calls. */
    void (*on_leaving)(void *owner);
    /* For instance 0 the whole container is gone, loaded or not, and must be forgotten. */
    void (*on_exit)(int64_t instance, const struct container_exit *exit, void *owner);
};

struct container_survivor {
    struct container *container;
    const json_t *note;
    bool is_template, is_frozen, is_leaving;
    int64_t code_us;
    const int64_t *forks; /* the numbers of its living instances, other than 0 */
    size_t fork_count;
};

struct driver_events {
    /* Once: containers can now be started, and adopt can be called. */
    void (*on_ready)(void *arg);
    /* Whether the pools may grow by this many bytes. */
    bool (*has_room)(int64_t bytes, void *arg);
    /* Why on_ready does not come. Said again from time to time. */
    void (*on_held_up)(const char *cause, void *arg);
    /* A container waits for a place that a frozen one could give up. */
    void (*on_crowded)(void *arg);
};

struct driver_setup {
    const struct role *role;
    int64_t fence; /* in a cluster: the number of the executor's lease */
    struct client *client;
    struct log_shipper *logs;
    const struct driver_events *driver_events;
    const struct container_events *container_events;
    void *arg;
};

/* What all containers together may use. */
struct driver_capacity {
    int64_t cpus, memory;
};

/* For what is not ours to share out. */
#define DRIVER_ANY_CPUS ((int64_t)1 << 20)
#define DRIVER_ANY_MEMORY ((int64_t)1 << 60)

/* Those marked optional may be NULL. */
struct driver_ops {
    struct driver_capacity (*capacity)(void);

    /* Copies setup. */
    int (*open)(const struct driver_setup *setup, struct driver **ret, struct error *err);

    /* Containers that are made from now on trust these public keys. on_ready waits for the first.
     */
    void (*trust)(struct driver *driver, json_t *keys);

    /* Offers each container that an earlier executor left. claim returns its new owner, or NULL to
     * have it ended. One that is slow to answer is offered after this has returned. */
    void (*adopt)(struct driver *driver,
                  void *(*claim)(const struct container_survivor *survivor, void *arg), void *arg);

    /* Optional. The process is about to end: takes in no more logs, and changes nothing more. */
    void (*let_go)(struct driver *driver);

    /* Optional. From the watch, even before on_ready. runtime is NULL once it has been deleted. */
    void (*note_runtime)(struct driver *driver, const char *namespace, const char *name,
                         json_t *runtime);

    /* Takes references to the Revision and the Runtime. Keeps a pool for it until release. */
    struct program *(*prepare)(struct driver *driver, json_t *revision, json_t *runtime);
    /* Accepts NULL. Its containers run on. */
    void (*release)(struct program *program);

    /* Optional. How many forks one of its templates has room for; without this, any number. */
    int64_t (*most_forks)(const struct program *program);

    /* From the pool if it can, and otherwise directly. on_loaded or on_exit follows. */
    struct container *(*start)(struct program *program, const struct container_order *order,
                               void *owner);
    /* Thaws the template if need be. The instance takes connections at once, and on_forked or
     * on_exit follows. */
    int (*fork)(struct container *container, struct container_fork *ret, struct error *err);
    void (*set_frozen)(struct container *container, bool frozen);
    /* Kills an instance and what it started; 0 ends the container. on_exit follows. */
    void (*stop)(struct container *container, int64_t instance);

    /* The caller frees both. An id is never used again. */
    char *(*instance_id)(const struct container *container, int64_t instance);
    char *(*instance_address)(const struct container *container, int64_t instance);
    /* Optional. What a router must show at that address. The caller frees it. */
    char *(*instance_pass)(const struct container *container, int64_t instance);
    /* Optional. The name of its pod; NULL while it has none. */
    const char *(*pod_name)(const struct container *container);

    /* Negative if it cannot tell. */
    int64_t (*memory_in_use)(const struct container *container, int64_t instance);
    struct cpu_demand (*cpu_demand)(const struct container *container, int64_t instance);
    int64_t (*cpu_time)(const struct container *container, int64_t instance); /* microseconds */
    int64_t (*process_id)(const struct container *container, int64_t instance);

    int64_t (*pool_memory)(const struct driver *driver);
    /* Ends one generic container. False if there is none. */
    bool (*shrink_pools)(struct driver *driver);

    /* Adds what `kaon status` shows of the machine: isolation, cgroups, notices, pools, and any
     * problems. */
    void (*describe)(const struct driver *driver, json_t *node);
};

extern const struct driver_ops driver_local, driver_kubernetes;
