#include "router/ration.h"

#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"

enum { MOST_FOR_ONE = 1024, MOST_FOR_ALL = 16 * MOST_FOR_ONE };

struct ration_holder {
    struct ration *ration;
    uint64_t identity;
    size_t open;
};

struct ration ration_make(bool isolated)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return (struct ration){.isolated = isolated, .most = MIN(files.rlim_cur / 2, MOST_FOR_ALL)};
}

/* In a cluster each pod has an address of its own. 0 for a Unix socket. */
static uint64_t identify_pod(int connection)
{
    struct sockaddr_in6 peer = {0};
    socklen_t size = sizeof peer;
    if (getpeername(connection, (struct sockaddr *)&peer, &size) < 0 || peer.sin6_family == AF_UNIX)
        return 0;
    if (peer.sin6_family == AF_INET) {
        struct sockaddr_in short_peer;
        memcpy(&short_peer, &peer, sizeof short_peer);
        return short_peer.sin_addr.s_addr;
    }
    uint64_t halves[2];
    memcpy(halves, &peer.sin6_addr, sizeof halves);
    return halves[0] ^ halves[1];
}

/* Not the token, which a silent connection never shows. Processes that have gone all count as 0. */
static uint64_t identify(const struct ration *ration, int connection)
{
    uint64_t pod = identify_pod(connection);
    if (pod)
        return pod;

    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return 0;
    if (!ration->isolated)
        return (uint64_t)peer.pid;

    AUTO_FREE char *path = xasprintf("/proc/%d/ns/pid", peer.pid);
    struct stat namespace;
    return stat(path, &namespace) < 0 ? 0 : namespace.st_ino;
}

static struct slice key_of(const uint64_t *identity)
{
    return (struct slice){(const char *)identity, sizeof *identity};
}

static void refuse(int connection, const char *who)
{
    AUTO_FREE char *body = xasprintf("{\"title\":\"Too Many Requests\",\"status\":429,\"detail\":"
                                     "\"%s too many connections open for context.call\"}",
                                     who);
    AUTO_FREE char *response =
        xasprintf("HTTP/1.1 429 Too Many Requests\r\nKaon-Error: queue-full\r\nRetry-After: 1\r\n"
                  "Connection: close\r\nContent-Type: application/problem+json\r\n"
                  "Content-Length: %zu\r\n\r\n%s",
                  strlen(body), body);
    send(connection, response, strlen(response), MSG_DONTWAIT | MSG_NOSIGNAL);
}

struct ration_holder *ration_take(struct ration *ration, int connection)
{
    if (ration->open >= ration->most) {
        refuse(connection, "this server's functions have");
        return NULL;
    }
    uint64_t identity = identify(ration, connection);
    struct ration_holder *holder = map_get(&ration->holders, key_of(&identity));
    if (!holder) {
        holder = xmalloc(sizeof *holder);
        *holder = (struct ration_holder){.ration = ration, .identity = identity};
        map_put(&ration->holders, key_of(&identity), holder);
    } else if (holder->open >= MIN(ration->most / 2, MOST_FOR_ONE)) {
        refuse(connection, "this container has");
        return NULL;
    }
    holder->open++;
    ration->open++;
    return holder;
}

void ration_return(struct ration_holder *holder)
{
    holder->ration->open--;
    if (--holder->open > 0)
        return;
    map_remove(&holder->ration->holders, key_of(&holder->identity));
    free(holder);
}
