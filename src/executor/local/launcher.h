/* launcher.h: the executor's end of a launcher process, which is started when first needed. */
#pragma once

#include "executor/local/local.h"

struct launcher;

/* Takes a reference to runtime. */
struct launcher *launcher_new(struct driver *driver, json_t *runtime, const char *network);

/* Asks for a sandbox, whose agent or launcher answers on the first of fds. Borrows fds: the control
 * socket, the log pipe, the listener, and those of the cgroup. */
int launcher_launch(struct launcher *launcher, const struct container *container, const int *fds,
                    size_t fd_count, struct error *err);

/* Lets the process go. The next launch starts afresh, and so sees a newly installed interpreter. */
void launcher_reset(struct launcher *launcher);

void launcher_free(struct launcher *launcher);
