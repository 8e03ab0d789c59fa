/* site.h: what all of a builder's builds share. */
#pragma once

#include "base/map.h"
#include "builder/driver.h"
#include "builder/figures.h"
#include "builder/queue.h"

struct site {
    const struct role *role;
    struct client *client;
    const struct step_driver *driver;
    struct runner *runner;

    /* A build that the cache can answer does not wait behind those that run steps. */
    struct queue lookups, runs;
    struct map library_turns; /* a queue for each key of libraries that are being installed */
    bool is_taking_over;      /* from an earlier builder */
    int64_t unfinished;       /* builds */
    struct build_figures figures;
};
