/* directory.h: who gets which events, in memory, so that accepting one costs no read of the store.
 *
 * It loads the triggers, their types and the functions' labels, then follows the store's changes.
 * What it lends lasts until the loop next runs. */
#pragma once

#include "base/json.h"
#include "queue/address.h"
#include "store/store.h"

struct directory;

/* A trigger of any type but http. */
struct directory_trigger {
    json_t *object;
    const char *namespace, *name, *uid; /* in object */
    json_t *lanes, *topics;             /* lists of names */
    const char *carrier;
    int64_t window;
};

struct directory_events {
    /* It has been loaded, perhaps not for the first time, so any trigger may differ. */
    void (*on_load)(void *arg);
    /* After that: this trigger is new or gone, or its lanes, topics or carrier may differ. */
    void (*on_change)(struct slice namespace, struct slice name, void *arg);
    /* A trigger is gone for good. Only its names may be read. */
    void (*on_removal)(const struct directory_trigger *trigger, void *arg);
    /* The revision has risen, or the store has failed and will be tried again. */
    void (*on_progress)(int code, const struct error *err, void *arg);
};

/* Borrows events. */
struct directory *directory_start(uv_loop_t *loop, struct store *store,
                                  const struct directory_events *events, void *arg);

/* The store's revision that it shows, or -1 while it loads: then the rest mean nothing. Accepts
 * NULL. */
int64_t directory_revision(const struct directory *directory);

#define DIRECTORY_HELD "a restore is unfinished; if it was interrupted, run \"kaon restore\" again"

/* Whether the store is marked as being restored. Until that ends, it counts as loading, so that no
 * event is judged by half of the triggers. Accepts NULL. */
bool directory_is_held(const struct directory *directory);

/* NULL if there is none. */
const struct directory_trigger *directory_trigger(struct directory *directory,
                                                  struct slice namespace, struct slice name);
/* The very trigger, by its uid, whose lane or log this is. NULL if it is gone. */
const struct directory_trigger *directory_owner(struct directory *directory,
                                                const struct address *address);
bool directory_has_route(struct directory *directory, const char *namespace, const char *name);

/* {TOPIC: {TRIGGER: true}}, or NULL. */
const json_t *directory_topics(struct directory *directory, struct slice namespace);

/* The number of a function's latest revision, or 0 if there is no such function. */
int64_t directory_function(struct directory *directory, const char *namespace, struct slice name);

void directory_each_trigger(struct directory *directory,
                            void (*visit)(const struct directory_trigger *trigger, void *arg),
                            void *arg);
