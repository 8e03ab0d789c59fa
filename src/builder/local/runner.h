/* runner.h: the driver that runs steps in sandboxes on this machine. */
#pragma once

#include "builder/driver.h"
#include "builder/local/toolchain.h"
#include "sandbox/cgroup_tree.h"

#define WORK_FOLDER BUILDS_FOLDER "/work" /* nothing in it outlives a builder */

/* The executor takes every cgroup for its own unless the name starts with a dot. */
#define CGROUP_PREFIX ".build-"

/* Only its last part changes once it is open. */
struct runner {
    const struct role *role;
    struct client *client;
    bool own_uids;
    struct cgroup_tree cgroups;
    struct toolchains *toolchains;
    uv_signal_t child_ended;

    int64_t chores; /* steps that are not cleared away yet, and the like */
    struct timer *next_review;
};

/* From now on and while there are any, unpacked layers go soon after their bundles. */
void runner_review_layers(struct runner *runner);

/* Kills what is in the cgroup, and removes it. Blocks. */
void runner_remove_cgroup(const struct runner *runner, const char *name);
