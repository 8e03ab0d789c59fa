/* launcher.h: a role's end of a launcher process, which is started when first needed. The role must
 * reap its children, or ignore SIGCHLD. Loop thread only. */
#pragma once

#include <sys/types.h>

#include "model/role.h"

struct launcher;

/* For sandboxes of this Runtime. Takes a reference to it, and takes over extra: the fields of
 * `setup` that only the role knows, such as keys or builds. With `interpreter`, a real path, none
 * is searched for. */
struct launcher *launcher_new(const struct role *role, json_t *runtime, json_t *extra);

struct launch {
    const char *network;
    uid_t uid;           /* on the host; 0 to stay who we are */
    bool for_pool;       /* no call waits for it */
    const char *scratch; /* a folder of its own under the data folder, used without isolation */

    /* The control socket, the log pipe, the listener unless it is a build, then the cgroup's. */
    const int *fds;
    size_t fd_count;
};

/* Asks for a sandbox, whose agent or launcher answers on the first of the descriptors. */
int launcher_launch(struct launcher *launcher, const struct launch *launch, struct error *err);

/* Lets the process go. The next launch starts afresh, and so sees a newly installed interpreter. */
void launcher_reset(struct launcher *launcher);

/* The same, with one member of extra changed. */
void launcher_amend(struct launcher *launcher, const char *name, json_t *value);

/* Its sandboxes run on. */
void launcher_free(struct launcher *launcher);

/* The program that the Runtime's command names, or NULL if that is a file of the runtime's or the
 * function's own. */
const char *launcher_interpreter_name(const json_t *runtime);
