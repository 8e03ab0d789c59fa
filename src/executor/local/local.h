/* local.h: the driver that runs containers as sandboxes on this machine. Shared by its parts only.
 *
 *   driver ── pool (one for each runtime and network) ── launcher process
 *     │         │ takes
 *     │       program (one for each revision) ── code (one for each bundle)
 *     │         │ runs in
 *     └────── container ── agent ── the runtime's first process ── forked instances
 */
#pragma once

#include "base/map.h"
#include "base/timer.h"
#include "executor/driver.h"
#include "sandbox/cgroup.h"
#include "sandbox/channel.h"

struct driver {
    struct driver_setup setup;
    uv_loop_t *loop;
    bool isolated, own_uids;
    struct cgroup_tree cgroups;
    json_t *keys; /* NULL until the controller has given them */

    struct janitor *janitor;
    struct code_store *code;
    struct adoption *adoption; /* NULL once the survivors have been offered */
    struct channel *keeper;

    struct map pools;
    int64_t pool_memory;
    struct map containers; /* by id */
    struct map uids;       /* those that containers have */
    int64_t last_id;
    uint32_t next_uid;
};

/* Tells the executor once there are keys and the survivors are known. */
void local_announce_if_ready(struct driver *driver);
