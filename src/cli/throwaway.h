/* throwaway.h: a server in a temporary folder that lasts only as long as this process.
 *
 *     this process ── janitor ── kaon serve
 *
 * A process that is killed cleans up nothing, so the janitor does: it has a session of its own, and
 * when either neighbour ends it stops the server and removes the folder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct throwaway {
    char *data_dir;
    pid_t janitor;
    bool keeps_data;
};

/* flags, which ends with NULL, goes to `kaon serve`. Returns once the server is ready. From then on
 * SIGINT, SIGTERM and SIGHUP stop it and end this process with stop_status. The process must have
 * no other thread. */
int throwaway_start(const char *const *flags, int stop_status, struct throwaway *ret,
                    struct error *err);

/* The same on a folder that stays, and on which no server is running. */
int throwaway_start_on(const char *data_dir, const char *const *flags, int stop_status,
                       struct throwaway *ret, struct error *err);

/* Returns once nothing is left. Accepts all zeros. */
void throwaway_stop(struct throwaway *throwaway);
