#include "pod/listeners.h"

#include <inttypes.h>
#include <poll.h>

#include "base/fs.h"
#include "base/net.h"
#include "model/pod.h"

#define STATE_LISTEN SLICE("0A")

/* On the loopback the outcome is known at once. */
static bool is_listened_on(const char *address)
{
    AUTO_CLOSE int fd = -1;
    struct error ignored;
    if (net_connect(address, &fd, &ignored) < 0)
        return false;
    struct pollfd state = {.fd = fd, .events = POLLOUT};
    return poll(&state, 1, 0) == 1 && state.revents == POLLOUT;
}

char *listeners_find(int64_t port)
{
    static const char *const hosts[] = {"127.0.0.1", "[::1]"};
    for (size_t i = 0; i < ARRAY_LEN(hosts); i++) {
        AUTO_FREE char *address = xasprintf("%s:%" PRId64, hosts[i], port);
        if (is_listened_on(address))
            return take_ptr(&address);
    }
    return NULL;
}

/* A row is "NUMBER: ADDRESS:PORT PEER:PORT STATE ...", in hex. 0 unless it is a listener's. */
static int64_t port_of_row(struct slice row)
{
    row = slice_trim(row);
    slice_split(&row, ' ');
    struct slice local = slice_split(&row, ' ');
    slice_split(&row, ' ');
    if (!slice_equal(slice_split(&row, ' '), STATE_LISTEN))
        return 0;
    slice_split(&local, ':');
    return local.length ? strtol(local.data, NULL, 16) : 0;
}

int64_t listeners_find_other(int64_t port)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        AUTO_BUFFER struct buffer table = {0};
        struct error ignored;
        fs_read_file(AT_FDCWD, tables[i], MIB, &table, &ignored);
        for (struct slice rest = buffer_slice(&table); rest.length;) {
            int64_t found = port_of_row(slice_split(&rest, '\n'));
            if (found && found != port && !pod_port_is_ours(found))
                return found;
        }
    }
    return 0;
}
