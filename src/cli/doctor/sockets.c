/* Whether the server can have its ports, and enough connections on them. */
#include <sys/resource.h>

#include "base/net.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/serve.h"

/* Each connection and each slot of an instance takes one, and each sandbox several. */
enum { ENOUGH_DESCRIPTORS = 16384 };

void check_descriptors(struct checkup *checkup)
{
    /* The server raises its own soft limit to the hard one. */
    struct rlimit files = {0};
    if (prlimit(checkup->supervisor, RLIMIT_NOFILE, NULL, &files) < 0)
        getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < ENOUGH_DESCRIPTORS)
        checkup_add(checkup, LEVEL_WARNING,
                    "Raise the hard limit: LimitNOFILE=524288 in the systemd unit, nofile in "
                    "/etc/security/limits.conf, or a container's --ulimit nofile",
                    "a process may open only %ju files, which bounds connections and instances",
                    (uintmax_t)files.rlim_max);
    else
        checkup_add(checkup, LEVEL_OK, NULL, "a process may open %ju files",
                    (uintmax_t)files.rlim_max);
}

static char *remedy_for(int error, const char *flag, const char *address)
{
    if (error == -EADDRINUSE)
        return xasprintf("Stop what `ss -ltnp 'sport = %s'` shows, or name another with --%s",
                         strrchr(address, ':') ?: "", flag);
    if (error == -EACCES)
        return xstrdup("A port below 1024 needs root, AmbientCapabilities=CAP_NET_BIND_SERVICE in "
                       "the systemd unit, or a lower sysctl net.ipv4.ip_unprivileged_port_start");
    return xasprintf("Give --%s an address of this machine, as HOST:PORT, :PORT or unix:PATH",
                     flag);
}

/* To listen there would make a file, or replace one. */
static int try_unix(const char *address, struct error *err)
{
    AUTO_CLOSE int connection = -1;
    if (net_connect(address, &connection, err) == 0)
        return error_say(err, -EEXIST, "something listens on %s", address);
    const char *path = address + strlen(NET_UNIX_PREFIX), *slash = strrchr(path, '/');
    AUTO_FREE char *folder = slash ? xstrndup(path, (size_t)(slash - path) + 1) : xstrdup(".");
    if (access(folder, W_OK | X_OK) < 0)
        return error_say(err, -EINVAL, "no socket can be made in %s: %s", folder, strerror(errno));
    return 0;
}

/* Keeps *ret_fd open, so that a later address that clashes with it is found out. */
static void try_address(struct checkup *checkup, const char *flag, const char *usual, int *ret_fd)
{
    const char *address = arguments_value(checkup->arguments, flag, usual);
    if (!address)
        return;
    struct error err;
    int r = slice_starts_with(slice_of(address), SLICE(NET_UNIX_PREFIX))
                ? try_unix(address, &err)
                : net_listen(address, ret_fd, &err);
    AUTO_FREE char *remedy = r < 0 ? remedy_for(r, flag, address) : NULL;
    if (r < 0)
        checkup_add(checkup, LEVEL_ERROR, remedy, "--%s: %s", flag, err.message);
    else
        checkup_add(checkup, LEVEL_OK, NULL, "%s is free for --%s", address, flag);
}

void check_ports(struct checkup *checkup)
{
    if (checkup->session || checkup->supervisor) {
        checkup_add(checkup, LEVEL_OK, NULL, "the running server holds them");
        return;
    }
    AUTO_CLOSE int listen = -1;
    AUTO_CLOSE int api = -1;
    AUTO_CLOSE int invoke = -1;
    try_address(checkup, "listen", DEFAULT_LISTEN, &listen);
    try_address(checkup, "api", DEFAULT_API, &api);
    try_address(checkup, "invoke", NULL, &invoke);
}
