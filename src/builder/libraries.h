/* libraries.h: the packages that every function of a style finds installed.
 *
 * Their step is given nothing of a function's or of its namespace's, not even the tools' cache. So
 * nobody but the Runtime's author has a say in what it makes, and all its users can share that. */
#pragma once

#include "builder/queue.h"
#include "builder/site.h"

struct job;

struct libraries {
    /* From libraries_survey. */
    int source; /* a bundle with nothing of use in it, since a step must have one */
    struct digest source_digest;
    char *owner;
    json_t *toolchain;
    struct digest key;
    bool is_cached;
    struct digest layer; /* empty if there is none */

    struct ticket turn;
};

/* Finds the toolchain, and looks in the cache. Blocks. */
int libraries_survey(struct job *job, int64_t max_toolchain_age_ms, struct error *err);

/* Builds that want the same libraries take turns, so that only the first has to install them. May
 * call on_turn before returning. */
void libraries_await_turn(struct job *job, void (*on_turn)(struct ticket *turn));

/* Gives up the turn, or the wait for it, if there is one. */
void libraries_end_turn(struct job *job);

/* The caller releases its variables. */
struct step_order libraries_order(const struct job *job);

/* Tells the cache that the step has made the layer. Blocks. */
int libraries_remember(const struct libraries *libraries, struct error *err);

/* The value of status.build.libraries, or NULL. */
json_t *libraries_describe(const struct libraries *libraries);

void libraries_release(struct libraries *libraries);
