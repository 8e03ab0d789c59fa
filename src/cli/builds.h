/* builds.h: the builds that writes have set off, followed to their end. */
#pragma once

#include "cli/session.h"

/* All zeros is the usual way. */
struct await_options {
    bool quiet; /* the builds' logs are not printed */

    /* If set, is asked several times a second whether a build is no longer worth waiting for. */
    bool (*is_outdated)(const json_t *revision, void *arg);
    void *arg;
};

#define BUILD_OUTDATED (-EINTR)

/* functions is an array of Functions as writes returned them. Prints the logs of their builds on
 * stderr, and returns when none is left. failures gains, by function's UID, what remains to be said
 * of each that did not succeed. options may be NULL. BUILD_OUTDATED leaves err empty. */
int builds_await(struct session *session, json_t *functions, const struct await_options *options,
                 json_t *failures, struct error *err);
