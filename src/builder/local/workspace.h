/* workspace.h: the folders of one step. Blocks, unless it says otherwise.
 *
 *   here                          in the sandbox
 *   builds/work/ID/function       /function
 *                 /build          /kaon/build: home, inputs
 *                 /tmp            /tmp
 *   builds/cache/tools-X/files    /kaon/build/cache
 *   builds/cache/layer-X/files/F  /function/F, read-only */
#pragma once

#include "builder/local/cache.h"
#include "builder/local/runner.h"

struct workspace {
    const struct runner *runner;
    char *id;
    char *path;
    uid_t owner; /* on the host; 0 for ourselves */
    struct cache_hold tools, layer;
    int64_t tools_size; /* before the step */

    json_t *shown;  /* an array of the machine's paths that the launcher is to show */
    json_t *grafts; /* an array of {source, target, writable}, to mount in that order */
};

/* Touches no file yet. */
struct workspace workspace_make(const struct runner *runner, const char *owner);

/* Holds the order's layer. *ret_is_there is false if workspace_fill will need its bundle. */
int workspace_hold_layer(struct workspace *workspace, const struct step_order *order,
                         bool *ret_is_there, struct error *err);

/* Makes all that the step starts with. layer is that bundle, or -1. */
int workspace_fill(struct workspace *workspace, const struct step_order *order, int layer,
                   struct error *err);

/* Where the step finds its working folder. The caller frees it. Does not block. */
char *workspace_root(const struct workspace *workspace);

/* As places_variables. Does not block. */
json_t *workspace_variables(const struct workspace *workspace, const struct step_order *order);

/* These two read what the step has left, so its processes must all have ended. */

/* *ret_bundle is -1 if the step was to make a layer, and has made none. */
int workspace_pack(const struct workspace *workspace, const struct step_order *order,
                   int *ret_bundle, struct error *err);
json_t *workspace_read_inputs(const struct workspace *workspace);

/* Removes the step's folders, and releases the rest. */
void workspace_remove(struct workspace *workspace);

/* For passage.c */

/* A path below the workspace's own. The caller frees it. */
char *workspace_path(const struct workspace *workspace, const char *below);
void workspace_add_graft(struct workspace *workspace, const char *source, const char *target,
                         bool writable);
