/* premises.h: what a server takes from the machine before any role starts, and gives back at the
 * end: the data folder's lock, the listening sockets, namespaces and cgroups. */
#pragma once

#include "sandbox/cgroup_tree.h"
#include "supervisor/handover.h"
#include "supervisor/supervisor.h"

struct premises {
    char *data_dir; /* absolute */
    int lock;
    int public_socket, api_socket, local_api_socket, invoke_socket, call_socket, executor_socket;
    struct cgroup_tree cgroups;
    json_t *server;   /* for DATA_SERVER_FILE */
    json_t *briefing; /* for each role: see supervisor_enter_role */
    int program;      /* the kaon that roles run; borrowed */
};

/* Also makes the data folder the working folder. A busy port or folder changes nothing. Call
 * premises_close whatever the result. */
int premises_open(struct premises *premises, const struct supervisor_options *options,
                  const struct settings *settings, struct error *err);

/* Tells commands that the server is there. */
int premises_announce(const struct premises *premises, struct error *err);

void premises_log_addresses(const struct premises *premises, bool api_only);

/* Across an upgrade. Of options, only the settings count. */
json_t *premises_save(const struct premises *premises, struct handover *handover);
void premises_restore(struct premises *premises, const json_t *saved,
                      const struct supervisor_options *options);

void premises_close(struct premises *premises);
