/* supervisor.h: `kaon serve`. Holds the sockets, and runs each role as a child process. */
#pragma once

#include "model/role.h"

struct supervisor_options {
    const char *data_dir;
    const char *listen, *api;
    const char *invoke;        /* NULL for the socket in the data folder */
    const char *store, *queue; /* URLs; NULL for the files in the data folder */
    const json_t *settings;    /* a checked settings document, or NULL */
    bool api_only;             /* runs no role but the controller */
    bool quiet;                /* leaves out the lines that say where it serves */
    bool has_own_mounts;       /* set by supervisor_enter, if it had to make the mount namespace */
};

/* Turns the process into kaon-supervisor, which serves until it is told to stop. Returns only if it
 * cannot. An upgrade tries a new release by running the same command up to here, so what comes
 * before should check all that it can, and change nothing. */
int supervisor_enter(const struct supervisor_options *options, struct error *err);

/* The other side: in a child started as `kaon role NAME`, fills *ret from what it inherited. */
int supervisor_enter_role(const char *name, struct role *ret, struct error *err);

/* Turns a child that has entered the role trigger-TYPE into that type's program, which keeps the
 * role's promise to die with the supervisor. Returns only if it fails. */
int supervisor_run_trigger(const struct role *role, struct error *err);
