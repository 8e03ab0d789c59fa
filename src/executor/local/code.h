/* code.h: bundles, fetched, checked and unpacked for mounting, and the compile caches beside them.
 *
 * Each executor has a folder of its own under cache/, so it trusts nothing that it did not check
 * itself. An earlier one's folder stays while adopted containers have it mounted. Loop thread only.
 */
#pragma once

#include "base/list.h"
#include "client/client.h"
#include "executor/local/janitor.h"
#include "model/revision.h"

struct code_store;
struct code;

/* Dependencies are left a folder to be mounted on, or without can_mount are linked to. */
struct code_store *code_store_new(struct client *client, struct janitor *janitor, bool can_mount);

/* The name of this executor's folder. */
const char *code_store_epoch(const struct code_store *store);

/* An adopted container holds its epoch. Sweeping removes the others, and after it each that is let
 * go by its last holder. */
void code_store_hold_epoch(struct code_store *store, const char *epoch);
void code_store_release_epoch(struct code_store *store, const char *epoch);
void code_store_sweep(struct code_store *store);

/* A new path in this executor's folder. The caller frees it. */
char *code_store_new_path(struct code_store *store, const char *suffix);

/* Shared and counted. Nothing is fetched until someone waits for it. */
struct code *code_hold(struct code_store *store, const struct revision *revision);
void code_release(struct code *code);

/* NULL until it has been unpacked. */
const char *code_folder(const struct code *code);

/* Of unpacked code: the folder of its dependencies, or NULL. The caller frees it. */
char *code_layer_folder(const struct code *code);

/* Of unpacked code: the folder that its libraries' bundle is unpacked in, or NULL. */
const char *code_libraries_folder(const struct code *code);

struct code_waiter {
    struct list_node node; /* remove it to stop waiting */
    /* err is NULL on success. transient: the controller was away. */
    void (*done)(struct code_waiter *waiter, const struct error *err, bool transient);
};

/* For code that has no folder yet. Never calls back before returning. */
void code_wait(struct code *code, struct code_waiter *waiter);
