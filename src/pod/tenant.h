/* tenant.h: the life of the function's container, from its start to its one load and its end.
 * Loop thread only. */
#pragma once

#include "pod/calls.h"
#include "pod/control.h"

struct tenant;

/* What it borrows from the gate. */
struct tenant_setup {
    uv_loop_t *loop;
    struct control *control;
    struct inbox *inbox;
    struct calls *calls;
};

struct tenant_ops {
    /* Copies setup. Lasts as long as the process. */
    struct tenant *(*create)(const struct tenant_setup *setup);

    /* Tells an executor that has connected all that it needs. */
    void (*greet)(struct tenant *tenant);

    /* Carries out an executor's message. */
    void (*obey)(struct tenant *tenant, const json_t *message);

    /* Optional. */
    void (*note_bundle)(struct tenant *tenant);

    /* Why it can neither be given nor serve, or NULL. */
    const char *(*unready)(const struct tenant *tenant);

    /* Kills an instance and what it started; 0 ends the container. */
    void (*stop)(struct tenant *tenant, int64_t instance);

    /* The pod is going, and is given to no one now. True if routers may still have its instances.
     */
    bool (*note_leaving)(struct tenant *tenant);

    /* Ends the container, and calls done once its last logs have been passed on. */
    void (*leave)(struct tenant *tenant, void (*done)(void *arg), void *arg);
};

/* A runtime under our agent, to which it plays the executor of one machine. */
extern const struct tenant_ops runtime_tenant;
