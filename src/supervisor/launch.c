#include "supervisor/launch.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/process.h"
#include "model/briefing.h"
#include "sandbox/packet.h"

enum {
    HEALTHY_AFTER_MS = 1000, /* a role that lived this long is restarted at once */
    FIRST_DELAY_MS = 20,
};

int launch_role(struct launch *launch, const struct premises *premises, const char *name,
                const int sockets[ROLE_SOCKET_COUNT], int *ret_line, struct error *err)
{
    launch->started_at = clock_now_ms();

    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    int r = packet_pair(&ours, &theirs, err);
    if (r < 0)
        return r;
    AUTO_JSON json_t *briefing = briefing_for_role(premises->briefing, name);
    r = packet_send(ours, briefing, NULL, 0);
    if (r < 0)
        return error_set(err, r, "brief the %s", name);

    /* A number that the child's own descriptors do not replace. */
    AUTO_CLOSE int program = fcntl(premises->program, F_DUPFD_CLOEXEC, PROCESS_MAX_FDS);
    if (program < 0)
        return error_set(err, -errno, "start the %s", name);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", program);

    setenv(LAUNCH_IDLE_GNUTLS, "1", true);
    const int fds[] = {-1,         STDOUT_FILENO, STDERR_FILENO, theirs,
                       sockets[0], sockets[1],    sockets[2]};
    char *argv[] = {"kaon", "role", (char *)name, NULL};
    struct process_spec spec = {path, argv, environ, fds, ARRAY_LEN(fds)};
    r = process_spawn(&spec, &launch->pid, err);
    if (r == 0)
        *ret_line = take_fd(&ours);
    return r;
}

int64_t launch_next_delay(struct launch *launch, int64_t longest_ms)
{
    int64_t delay =
        clock_now_ms() - launch->started_at >= HEALTHY_AFTER_MS ? 0 : launch->next_delay;
    launch->next_delay = CLAMP(delay * 2, FIRST_DELAY_MS, longest_ms);
    return delay;
}
