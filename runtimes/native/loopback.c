#include "native/loopback.h"

#include <glob.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>

#include "base/fs.h"

enum { MOST_PORTS_SHOWN = 8, KNOCK_TIMEOUT_MS = 100 };

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

static union address address_of(struct loopback place)
{
    if (place.family == AF_INET6)
        return (union address){.six = {AF_INET6, htons(place.port), .sin6_addr = in6addr_loopback}};
    return (union address){.four = {AF_INET, htons(place.port), {htonl(INADDR_LOOPBACK)}}};
}

static in_port_t local_port(int fd)
{
    union address address = {0};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET6 ? address.six.sin6_port : address.four.sin_port);
}

int loopback_bind(in_port_t *port)
{
    union address address = address_of((struct loopback){AF_INET, *port});
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, &address.any, sizeof address) < 0)
        return -errno;
    *port = local_port(fd);
    return take_fd(&fd);
}

int loopback_connect(struct loopback place, int timeout_ms)
{
    union address address = address_of(place);
    AUTO_CLOSE int fd = socket(place.family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, &address.any, sizeof address) < 0 && errno != EINPROGRESS))
        return -errno;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms) <= 0)
        return -ETIMEDOUT;

    int error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error)
        return -error;
    /* While nothing listens, TCP can pick that very port for our end and connect it to itself. */
    if (local_port(fd) == place.port) {
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){true, 0}, sizeof(struct linger));
        return -ECONNREFUSED;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return take_fd(&fd);
}

bool loopback_is_open(struct loopback place)
{
    AUTO_CLOSE int fd = loopback_connect(place, KNOCK_TIMEOUT_MS);
    return fd >= 0 || fd == -ETIMEDOUT;
}

/* Sockets of the machine's own can show here too, but the sandbox's processes do not hold them. */
static bool is_held(const glob_t *descriptors, const char *inode)
{
    AUTO_FREE char *wanted = xasprintf("socket:[%s]", inode);
    for (size_t i = 0; i < descriptors->gl_pathc; i++) {
        char target[64] = "";
        if (readlink(descriptors->gl_pathv[i], target, sizeof target - 1) > 0 &&
            strcmp(target, wanted) == 0)
            return true;
    }
    return false;
}

/* A row reads "0: 0100007F:1F90 00000000:0000 0A ...": its number, both ends, its state, and five
 * columns on, its inode. */
static in_port_t listening_port(const char *row, const glob_t *descriptors)
{
    char port[5], state[3], inode[21];
    if (sscanf(row, "%*s %*[^:]:%4s %*s %2s %*s %*s %*s %*s %*s %20s", port, state, inode) != 3 ||
        strtol(state, NULL, 16) != TCP_LISTEN || !is_held(descriptors, inode))
        return 0;
    return (in_port_t)strtol(port, NULL, 16);
}

char *loopback_list_ports(in_port_t ours)
{
    AUTO_BUFFER struct buffer table = {0};
    struct error err;
    fs_read_file(AT_FDCWD, "/proc/self/net/tcp", MIB, &table, &err);
    fs_read_file(AT_FDCWD, "/proc/self/net/tcp6", MIB, &table, &err);
    CLEANUP(globfree) glob_t descriptors = {0};
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors);

    struct buffer text = {0};
    size_t shown = 0;
    char *rest = (char *)buffer_string(&table);
    for (const char *row; shown < MOST_PORTS_SHOWN && (row = strsep(&rest, "\n"));) {
        in_port_t port = listening_port(row, &descriptors);
        if (port && port != ours)
            buffer_printf(&text, "%s%d", shown++ ? ", " : "", port);
    }
    return buffer_take(&text);
}
