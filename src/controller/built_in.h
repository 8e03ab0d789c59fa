/* built_in.h: objects that come with the program, as files. */
#pragma once

#include "controller/edit.h"

/* One pass over all of them. */
struct installation {
    struct controller *controller;
    /* Leaves stored objects alone: they are the leader's, which may be of another version. */
    bool only_adds;
    /* Called once, perhaps before returning. Without it, the pass runs the loop until it is done,
     * which only the controller's start may do. */
    void (*done)(struct installation *installation);

    size_t pending;
    bool was_interrupted; /* the store was away, as error says; the pass must be made again */
    struct error error;
};

/* Fails only if the program's files or the settings are at fault. */
int built_in_install(struct installation *installation, struct error *err);

/* Whether a stored object is one of them, rather than the user's. */
bool built_in_is(const json_t *object);

/* Reads and checks a file that holds one object of that kind. The caller owns *ret. */
int built_in_read(const char *path, enum kind_id kind, json_t **ret, struct error *err);

/* Runs plan on the object. A failure is logged, after the words in failure: one broken object, or
 * a full disk, must not stop what is deployed from being served. */
void built_in_store(struct installation *installation, json_t *object, edit_plan_fn *plan,
                    const char *failure);

/* Ends a step that was counted in pending. */
void built_in_end_step(struct installation *installation, const struct store_result *result,
                       const char *failure);
