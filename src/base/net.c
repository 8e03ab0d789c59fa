#include "base/net.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/fs.h"
#include "base/text.h"

enum { SOCKET_TYPE = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, BACKLOG = 4096 };
enum { SYN_RETRIES = 2 }; /* 7 s in all, where the kernel's own choice takes two minutes */
enum { PROBE_INTERVAL_S = 5, LONGEST_SILENCE_MS = 15000 };

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_storage storage;
    } address;
    socklen_t length;
    int folder; /* held open while the address goes through it */
};

static void endpoint_release(struct endpoint *endpoint)
{
    close_fd(&endpoint->folder);
}

/* sun_path holds 107 bytes, so a longer path goes through a descriptor of its folder. */
static int resolve_unix(const char *path, struct endpoint *endpoint, struct error *err)
{
    struct sockaddr_un *local = &endpoint->address.local;
    AUTO_FREE char *short_path = NULL;
    const char *name = strrchr(path, '/');
    if (strlen(path) >= sizeof local->sun_path && name) {
        AUTO_FREE char *folder = xstrndup(path, (size_t)(name - path));
        endpoint->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (endpoint->folder < 0)
            return error_set(err, -errno, "open %s", folder);
        path = short_path = xasprintf("/proc/self/fd/%d%s", endpoint->folder, name);
    }
    if (!*path || strlen(path) >= sizeof local->sun_path)
        return error_say(err, -EINVAL, "the socket's name is empty or too long");

    local->sun_family = AF_UNIX;
    text_copy(local->sun_path, sizeof local->sun_path, path);
    endpoint->length = sizeof *local;
    return 0;
}

static int resolve_tcp(const char *address, int flags, struct endpoint *endpoint, struct error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || text_parse_number(slice_of(colon + 1), &port) < 0 || port > UINT16_MAX)
        return error_say(err, -EINVAL, "expected HOST:PORT, with a port up to 65535, or unix:PATH");

    struct slice name = {address, (size_t)(colon - address)};
    if (name.length >= 2 && name.data[0] == '[' && colon[-1] == ']')
        name = (struct slice){name.data + 1, name.length - 2};
    AUTO_FREE char *host = name.length ? xstrndup(name.data, name.length) : NULL;

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    struct addrinfo *found;
    int r = getaddrinfo(host, colon + 1, &hints, &found);
    if (r != 0)
        return error_say(err, -EINVAL, "%s", gai_strerror(r));
    memcpy(&endpoint->address, found->ai_addr, found->ai_addrlen);
    endpoint->length = found->ai_addrlen;
    freeaddrinfo(found);
    return 0;
}

static int resolve(const char *address, int flags, struct endpoint *endpoint, struct error *err)
{
    if (slice_starts_with(slice_of(address), SLICE(NET_UNIX_PREFIX)))
        return resolve_unix(address + strlen(NET_UNIX_PREFIX), endpoint, err);
    return resolve_tcp(address, flags, endpoint, err);
}

static int open_socket(const struct endpoint *endpoint)
{
    int fd = socket(endpoint->address.any.sa_family, SOCKET_TYPE, 0);
    if (fd >= 0 && endpoint->address.any.sa_family != AF_UNIX) {
        /* Accepted connections inherit TCP_NODELAY from their listener. */
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    }
    return fd;
}

static void remove_if_stale(const struct endpoint *endpoint)
{
    const char *path = endpoint->address.local.sun_path;
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return;
    AUTO_CLOSE int probe = open_socket(endpoint);
    if (probe >= 0 && connect(probe, &endpoint->address.any, endpoint->length) < 0 &&
        errno == ECONNREFUSED)
        unlink(path);
}

int net_listen(const char *address, int *ret_fd, struct error *err)
{
    CLEANUP(endpoint_release) struct endpoint endpoint = {.folder = -1};
    int r = resolve(address, AI_PASSIVE, &endpoint, err);
    if (r < 0)
        return error_wrap(err, r, "listen on %s", address);
    if (endpoint.address.any.sa_family == AF_UNIX)
        remove_if_stale(&endpoint);

    AUTO_CLOSE int fd = open_socket(&endpoint);
    if (fd < 0 || bind(fd, &endpoint.address.any, endpoint.length) < 0 || listen(fd, BACKLOG) < 0)
        return error_set(err, -errno, "listen on %s", address);
    *ret_fd = take_fd(&fd);
    return 0;
}

int net_connect(const char *address, int *ret_fd, struct error *err)
{
    CLEANUP(endpoint_release) struct endpoint endpoint = {.folder = -1};
    int r = resolve(address, AI_NUMERICHOST, &endpoint, err);
    if (r < 0)
        return error_wrap(err, r, "connect to %s", address);

    AUTO_CLOSE int fd = open_socket(&endpoint);
    if (fd >= 0 && endpoint.address.any.sa_family != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &(int){SYN_RETRIES}, sizeof(int));
    if (fd < 0 || (connect(fd, &endpoint.address.any, endpoint.length) < 0 && errno != EINPROGRESS))
        return error_set(err, -errno, "connect to %s", address);
    *ret_fd = take_fd(&fd);
    return 0;
}

bool net_is_tcp(int fd)
{
    int protocol = 0;
    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    return protocol == IPPROTO_TCP;
}

void net_watch_peer(int fd)
{
    if (!net_is_tcp(fd))
        return;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_INTERVAL_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_INTERVAL_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){LONGEST_SILENCE_MS}, sizeof(int));
}

/* NULL unless it is a TCP endpoint. */
static char *numeric_address(const struct endpoint *endpoint)
{
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (endpoint->address.any.sa_family == AF_UNIX ||
        getnameinfo(&endpoint->address.any, endpoint->length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return NULL;
    bool bracketed = endpoint->address.any.sa_family == AF_INET6;
    return bracketed ? xasprintf("[%s]:%s", host, port) : xasprintf("%s:%s", host, port);
}

int net_resolve(const char *address, char **ret, struct error *err)
{
    CLEANUP(endpoint_release) struct endpoint endpoint = {.folder = -1};
    int r = resolve(address, 0, &endpoint, err);
    if (r < 0)
        return error_wrap(err, r, "resolve %s", address);
    *ret = numeric_address(&endpoint) ?: xstrdup(address);
    return 0;
}

char *net_local_address(int fd)
{
    struct endpoint endpoint = {.length = sizeof endpoint.address};
    if (getsockname(fd, &endpoint.address.any, &endpoint.length) < 0)
        return NULL;
    return numeric_address(&endpoint);
}
