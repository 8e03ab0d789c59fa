/* collection.h: one pass of the collector. Loop thread only.
 *
 *   take an inventory of the store ──► delete spare revisions ──► sweep the bundles that nothing
 * names
 *
 * A write touches the bundle that it is about to name. So one that the inventory did not find
 * named, and that was last touched well before the inventory, is not named now either. */
#pragma once

#include "base/map.h"
#include "controller/state.h"

/* What changes to the store have left to do. All zeros is nothing. */
struct chores {
    struct map to_thin; /* a set of NAMESPACE/NAME */
    bool thin_all;
    struct map let_go; /* a digest: the int64_t time since 1970 at which an object let go of it */
};

void chores_note_let_go(struct chores *chores, const char *digest, int64_t when_ms);

void chores_release(struct chores *chores);

struct collection_result {
    int code;
    struct error error;
    int64_t revisions, bundles, bytes; /* that it removed */
};

/* Takes what it can do from chores, and puts back what it had to leave. Calls done once, never
 * before returning. */
void collection_start(struct controller *controller, struct chores *chores,
                      void (*done)(const struct collection_result *result, void *arg), void *arg);
