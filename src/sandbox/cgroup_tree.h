/* cgroup_tree.h: the part of the machine's cgroups that one server may divide among sandboxes. */
#pragma once

#include "base/json.h"

enum cgroup_version { CGROUP_NONE, CGROUP_V1, CGROUP_V2 };
enum cgroup_controller { CGROUP_MEMORY, CGROUP_PIDS, CGROUP_CPU, CGROUP_CONTROLLER_COUNT };

struct cgroup_tree {
    enum cgroup_version version;
    /* Where each controller's groups go; NULL if it is not to be had. On v2 they are one folder.
     * Unless the version is CGROUP_NONE, there is one for memory and pids. */
    char *folders[CGROUP_CONTROLLER_COUNT];
};

/* Makes a tree of this name in the cgroups that the process may write. On v2 it may move the
 * processes of its own cgroup into a child. On failure *ret has version CGROUP_NONE. */
int cgroup_tree_create(const char *name, struct cgroup_tree *ret, struct error *err);

struct cgroup_prospect {
    enum cgroup_version version;
    bool has_cpu;
};

/* What cgroup_tree_create would come to, as far as can be told without changing anything. */
int cgroup_tree_survey(struct cgroup_prospect *ret, struct error *err);

/* Kills whatever is in the tree and removes it. Blocks, for two seconds at most. */
void cgroup_tree_destroy(struct cgroup_tree *tree);

/* Whether this controller has a folder that no earlier one shares. */
bool cgroup_tree_has_own_folder(const struct cgroup_tree *tree, enum cgroup_controller controller);

json_t *cgroup_tree_to_json(const struct cgroup_tree *tree);
struct cgroup_tree cgroup_tree_from_json(const json_t *json);
void cgroup_tree_release(struct cgroup_tree *tree);
