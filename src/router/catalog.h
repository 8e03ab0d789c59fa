/* catalog.h: the little that a router needs to know of functions, triggers and runtimes. It keeps
 * no JSON, so that ten thousand functions stay small. */
#pragma once

#include "base/map.h"
#include "model/roster.h"
#include "model/scale.h"
#include "router/split.h"
#include "router/table.h"

struct function {
    char *namespace, *name, *uid, *runtime;
    char *style; /* NULL for the runtime's first */
    int64_t latest_revision;
    int64_t ready_revision; /* 0 until one has loaded */
    bool load_pending;      /* the outcome of its last change is not known yet */
    char *load_error;       /* NULL unless its last load failed */
    struct scale scale;
    struct split *split;     /* NULL unless a canary runs */
    struct figures *figures; /* NULL until a call has ended; see figures.h */

    /* The catalog leaves these to queue.h. */
    struct list calls;     /* all that have not ended, oldest first */
    struct list unplaced;  /* those that wait for a first revision to load */
    struct target *target; /* of ready_revision, once a call has needed it */
    int64_t target_revision;
};

/* A function, or one revision of it. */
struct function_reference {
    char *key;        /* NAMESPACE/NAME */
    int64_t revision; /* 0 for whichever is ready */
};

struct share {
    struct function_reference function;
    int64_t weight;
    int64_t credit; /* grows while others are chosen */
};

/* Only those of type http. */
struct trigger {
    char *name;
    struct route *route;
    struct guard *guard; /* NULL if anyone may call as they like */
    bool paused;
    struct share *shares; /* one, unless it splits */
    size_t share_count;
    struct refusals *refusals; /* NULL until the first; see refusals.h */
};

/* The function for the next request. Shares take turns, as evenly spread as their weights allow. */
const struct function_reference *trigger_take_turn(struct trigger *trigger);

struct catalog {
    struct map functions, triggers, runtimes; /* by NAMESPACE/NAME */
    struct route_table *routes;               /* whose values are triggers */
    struct roster tokens;
    struct guardhouse *guardhouse;
    /* A function's ready revision is another, or the outcome of a load has come. */
    void (*on_readiness)(struct function *function);
    /* It has another split, or none. It comes after on_readiness; previous may be NULL. */
    void (*on_split)(struct function *function, struct split *previous);
    /* A function is about to be freed. */
    void (*on_removal)(struct function *function);
};

/* As in client/follower.h. */
void catalog_put(struct catalog *catalog, const json_t *object);
void catalog_remove(struct catalog *catalog, const char *kind, const char *namespace,
                    const char *name);

/* NULL if there is no such function or revision. */
struct function *catalog_find(const struct catalog *catalog,
                              const struct function_reference *reference);

/* How many calls one instance of the function takes at once. */
int64_t catalog_concurrency(const struct catalog *catalog, const struct function *function);

/* Reads NAME or NAME@REVISION. The caller frees ret->key. -EINVAL for a bad revision. */
int function_reference_parse(struct slice namespace, struct slice text,
                             struct function_reference *ret);
