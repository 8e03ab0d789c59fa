/* fission-router.so, which is preloaded into the programs of Fission's style: their connections to
 * router.fission.svc go to our router's socket instead.
 *
 * The name resolves to an address that nothing can have, and connect() knows that address. It runs
 * inside other people's programs, so it uses only the C library and keeps no state. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/slice.h"

#define STAND_IN_ADDRESS "192.0.0.8" /* the dummy address of RFC 7600 */

enum { ROUTER_PORT = 80, LARGEST_HEAD = 2 * KIB, HANDSHAKE_SECONDS = 30 };

static bool names_the_router(const char *host)
{
    static const char *const names[] = {
        "router.fission",
        "router.fission.svc",
        "router.fission.svc.cluster.local",
    };
    struct slice name = slice_of(host);
    if (name.length && name.data[name.length - 1] == '.')
        name.length--;
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (slice_equal_nocase(name, slice_of(names[i])))
            return true;
    return false;
}

static bool is_the_routers(const struct sockaddr *address, socklen_t length)
{
    struct sockaddr_in four;
    if (!address || length < sizeof four)
        return false;
    memcpy(&four, address, sizeof four);
    return four.sin_family == AF_INET && four.sin_port == htons(ROUTER_PORT) &&
           four.sin_addr.s_addr == inet_addr(STAND_IN_ADDRESS);
}

/* Turns a connection to the call socket into one to the routes. The router says nothing more until
 * it is asked, so no read can take too much. */
static bool shake_hands(int fd, const char *token)
{
    char head[LARGEST_HEAD];
    int length = snprintf(head, sizeof head,
                          "POST /v1/routes HTTP/1.1\r\nhost: kaon\r\nauthorization: Bearer %s\r\n"
                          "kaon-function-prefix: /fission-function\r\ncontent-length: 0\r\n\r\n",
                          token);
    if (length >= LARGEST_HEAD || send(fd, head, (size_t)length, MSG_NOSIGNAL) != length)
        return false;

    struct slice reply = {head, 0};
    while (!memmem(reply.data, reply.length, "\r\n\r\n", 4)) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, head + reply.length, sizeof head - reply.length));
        if (got <= 0)
            return false;
        reply.length += (size_t)got;
    }
    return slice_starts_with(reply, SLICE("HTTP/1.1 204"));
}

static bool reach_routes(int fd)
{
    const char *path = getenv("KAON_CALL_SOCKET"), *token = getenv("KAON_CALL_TOKEN");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || !token || strlen(path) >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path, path, strlen(path));

    struct timeval patience = {.tv_sec = HANDSHAKE_SECONDS}, endless = {0};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return connect(fd, &address, sizeof address) == 0 && shake_hands(fd, token) &&
           setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &endless, sizeof endless) == 0;
}

/* Puts a connection to the routes in the place of the program's socket, with the same flags. */
static int divert(int theirs)
{
    int ours = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (ours < 0)
        return -1;
    int on_exec = fcntl(theirs, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
    bool is_done = reach_routes(ours) && fcntl(ours, F_SETFL, fcntl(theirs, F_GETFL)) == 0 &&
                   dup3(ours, theirs, on_exec) >= 0;
    close(ours);
    if (!is_done)
        errno = ECONNREFUSED;
    return is_done ? 0 : -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **ret)
{
    typeof(getaddrinfo) *usual = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!host || !names_the_router(host))
        return usual(host, service, hints, ret);

    /* On a network with no addresses, that flag would leave no result. */
    struct addrinfo wish = hints ? *hints : (struct addrinfo){0};
    wish.ai_flags &= ~AI_ADDRCONFIG;
    return usual(STAND_IN_ADDRESS, service, &wish, ret);
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    typeof(connect) *usual = dlsym(RTLD_NEXT, "connect");
    return is_the_routers(address.__sockaddr__, length) ? divert(fd) : usual(fd, address, length);
}

/* Clients tune what they take for a TCP connection, and some give up if they cannot. */
int setsockopt(int fd, int level, int name, const void *value, socklen_t length)
{
    typeof(setsockopt) *usual = dlsym(RTLD_NEXT, "setsockopt");
    int r = usual(fd, level, name, value, length);
    return r < 0 && level == IPPROTO_TCP && errno == EOPNOTSUPP ? 0 : r;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
