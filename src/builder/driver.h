/* driver.h: where the steps of builds run. A step is bundles in and a bundle out, so a driver may
 * run it on any machine. Loop thread only, unless it says otherwise. */
#pragma once

#include "base/digest.h"
#include "builder/inheritance.h"
#include "client/client.h"
#include "model/role.h"

#define BUILDS_FOLDER "builds" /* in the data folder */

struct runner; /* an open driver */
struct step;

enum step_kind { STEP_LIBRARIES, STEP_DEPENDENCIES, STEP_COMPILE };

/* All of it is borrowed until on_done. */
struct step_order {
    enum step_kind kind;
    const char *namespace, *function;
    const char *owner; /* steps of the same one may share a user id and tools' caches */
    json_t *runtime;
    const json_t *toolchain; /* from find_toolchain */
    const json_t *command;

    const char *source_digest;
    int source;         /* that bundle */
    const char *folder; /* the layer's place in the working folder, or NULL */
    const char *layer;  /* what a compile step finds there, or NULL */

    const struct inheritance *inheritance;
    json_t *variables; /* with the inherited ones, but without those that name the driver's paths */
    json_t *secret_files; /* from a path to base64 */
    const struct secrecy *secrecy;

    const char *network;
    int64_t memory;
    int64_t timeout_ms; /* of the whole build, which the caller enforces */
};

/* The failure of a step that was killed at its limit. The caller frees it. */
char *step_blame_memory(const struct step_order *order);

/* Valid during on_done. */
struct step_result {
    const char *failure;  /* NULL on success */
    struct digest output; /* stored with the controller; empty if no layer was made */
    const json_t *inputs; /* an array of what the step listed in $KAON_INPUTS */
};

struct step_events {
    void (*on_output)(struct slice bytes, void *arg);
    /* Why the step cannot begin yet, whenever that changes; NULL once it can. */
    void (*on_hindrance)(const char *cause, void *arg);
    /* Called once, and never before start or stop returns. The step's processes have ended, or
     * are being ended. */
    void (*on_done)(const struct step_result *result, void *arg);
};

struct step_driver {
    int (*open)(const struct role *role, struct client *client, struct runner **ret,
                struct error *err);

    /* Once, when this builder has become the only one, and before any step. Removes what earlier
     * ones left. fence is that of its lease, if it has one. */
    void (*take_over)(struct runner *runner, int64_t fence);

    /* Finds the runtime's interpreter and tools, an array of entries of its build.tools. *ret is an
     * object whose "fingerprint" changes when any of them does, though one that a version manager
     * has switched may go unnoticed for max_age_ms. Blocks; safe on any thread. */
    int (*find_toolchain)(struct runner *runner, const json_t *runtime, const json_t *tools,
                          int64_t max_age_ms, json_t **ret, struct error *err);

    struct step *(*start)(struct runner *runner, const struct step_order *order,
                          const struct step_events *events, void *arg);

    /* Has the step fail for this reason. */
    void (*stop)(struct step *step, const char *reason);

    /* False while steps run or are being cleared away. */
    bool (*is_idle)(const struct runner *runner);
};

extern const struct step_driver step_driver_local, step_driver_kubernetes;
