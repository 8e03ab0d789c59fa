/* state.h: what the executor knows. Shared by its parts only; loop thread only.
 *
 *   function ── workload (one for each revision in use) ── cell (one for each container)
 *                 │                                          │
 *               demand (one for each router) ── loan ────── instance (one, or a template's forks)
 *
 * Events only note what happened and mark a function or workload as touched. Before the loop
 * sleeps, each touched one is reconciled: compared with what it should be, and moved a step that
 * way. Only then is one freed, so no callback finds its argument gone. */
#pragma once

#include "base/map.h"
#include "base/timer.h"
#include "executor/autoscaler.h"
#include "executor/driver.h"

struct executor {
    const struct role *role;
    struct client *client;
    struct log_shipper *logs;
    const struct driver_ops *ops;
    struct driver *driver;
    struct keys *keys;
    int64_t cpus;

    bool has_objects, has_driver;
    bool is_running; /* it has both, and has adopted what it found */
    bool is_stopping;
    char *holdup; /* why the driver is not ready; NULL if there is nothing to say */

    struct map functions;        /* by NAMESPACE/NAME */
    struct map functions_by_uid; /* also those that are deleted but still draining */
    struct map revisions;        /* NAMESPACE/NAME@NUMBER to JSON text, which is far smaller */
    struct map runtimes;         /* NAMESPACE/NAME to the object */
    struct map inputs;           /* secrets and configs: see inputs.h */
    struct map instances;        /* by id */
    struct http_server *server;
    struct list routers;
    size_t cell_count;

    /* No slot of an adopted instance is lent until the routers have said which they hold. */
    struct timer *hello_grace;

    struct list touched_functions, touched_workloads;
    struct ledger *ledger;
    struct budget *budget;

    struct histogram *start_times; /* for each kind; NULL until a start. See figures.h */
    struct list cpu_turns;         /* of instances */
    struct usage_sender *usage;    /* NULL if the settings want no metrics */
    struct timer *usage_repeat;    /* runs while there are instances */
};

struct function {
    struct executor *executor;
    struct list_node touched;
    char *namespace, *name, *uid;
    bool is_deleted;

    struct scale scale;
    int64_t generation, latest_revision;
    int64_t decided_generation; /* the last whose outcome is known */
    int64_t decided_revision;   /* the latest at that time; 0 if decided before we started */
    int64_t serving_revision;   /* 0 until one has loaded */
    bool is_held_up;            /* that outcome is that there was nowhere to load it, so far */
    struct canary *canary;      /* NULL unless one is under way */
    bool canary_is_tried;       /* the latest revision is a canary that needs no more trial */

    json_t *unsent_status, *sent_status; /* the same while the newest is on its way */
    struct client_call *status_call;
    struct timer *status_retry;

    struct list workloads;
    struct history *history; /* NULL until something happens */
    struct figures *figures; /* likewise */
};

enum instance_state {
    INSTANCE_STARTING, /* its cell is loading */
    INSTANCE_SERVING,
    INSTANCE_DRAINING, /* its slots are being recalled */
    INSTANCE_STOPPING,
};

struct workload {
    struct executor *executor;
    struct function *function;
    struct list_node node, touched;
    json_t *object;
    struct revision revision; /* borrows from object */
    char *target;             /* as routers name it */
    bool is_superseded;       /* it served before the present revision did */
    struct timer *timer;

    /* What a new cell is made from. Cells with another fingerprint are stale. */
    struct {
        bool needs_refresh;
        char *fingerprint;
        json_t *runtime; /* NULL if it is missing */
        struct program *program;
        int64_t slots, most_forks;
        struct list subscriptions;
    } recipe;

    struct list cells;
    struct list instances; /* oldest first */
    struct cell *standby;  /* the source of the next instance: a template, or a spare instance */
    bool wants_standby;    /* even though no call asks for one */
    char *unforkable;      /* why the recipe gives no template, once that is known */

    struct list demands;
    struct autoscaler scaler;
    int64_t needed; /* instances, at the last decision */
    struct cpu_gauge {
        double share;
        int64_t measured_at, sampled_at_us, interval_ms;
    } cpu;

    /* Failed loads hold back every start. Early crashes hold back only those that no call wants. */
    struct backoff {
        int64_t failures, until;
        char *message;
    } load_backoff, crash_backoff;
    int64_t tried_generation;

    struct {
        struct list_node active, starved, queued;
        int64_t wanted_since_us;            /* when a start was first held back; 0 if none is */
        int64_t instance_bytes, cell_bytes; /* as last seen; 0 if never */
        int64_t measured_at;
        bool was_busy; /* when it was last measured */
        bool was_refused, lacks_room;
    } budget;
};

/* For counted_cpu_us: an earlier executor has counted what it has used so far. */
enum { CPU_COUNTED_BEFORE = -1 };

struct cell {
    struct workload *workload;
    struct list_node node;
    struct container *container;
    char *fingerprint;
    int64_t slots;
    int64_t most_forks; /* 0 for any number */
    bool asked_for_template, is_template;
    bool is_loaded, is_stopping;
    bool is_retired; /* it is to give no more instances */
    bool is_leaving; /* and those that it has must go */
    bool has_served;
    char *holdup;       /* why it cannot start yet, or NULL */
    const char *origin; /* "pool" or "fresh" */
    size_t instance_count;

    int64_t wanted_at_us, started_at_us;
    int64_t load_us;
    int64_t counted_cpu_us; /* of instance 0 */

    struct {
        struct list_node frozen, loading;
        int64_t bytes;
        int64_t frozen_at;
        int64_t cpu_demand_us, looked_at_us; /* while it has a turn to load */
        bool is_leaving;
    } budget;
};

struct instance {
    struct cell *cell;
    struct list_node node;
    char *id;
    int64_t number; /* in its container */
    enum instance_state state;
    bool is_faulty;
    bool has_broken;    /* a router lost its connection to it */
    int64_t evicted_at; /* when it began to be drained to make room; else 0 */
    const char *start;  /* its Kaon-Start */
    bool has_been_lent, is_adopted;
    int64_t wanted_at_us, started_at_us;

    struct list loans;
    int64_t free_slots;

    int64_t bytes; /* of a fork; instance 0 is counted with its cell */
    int64_t peak_bytes, grew_at;
    struct cpu_demand cpu_demand;
    int64_t counted_cpu_us; /* of a fork */
    struct list_node cpu_turn;
};
