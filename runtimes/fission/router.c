/* router.fission.svc: the pod's hosts file leads that name to us, and we join each connection to
 * the routes of the function's namespace. */
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/net.h"
#include "fission/environment.h"
#include "native/slots.h"

enum { STACK_SIZE = 128 * KIB, MOST_CONNECTIONS = 256, OPENING_TIMEOUT_MS = 10000 };

struct router {
    struct slots slots;
    const json_t *load;
    atomic_int connection_count;
};

struct junction {
    struct wire *caller, *routes;
};

/* NULL on failure. */
static struct wire *open_routes(const json_t *load)
{
    AUTO_FREE char *address =
        xasprintf(NET_UNIX_PREFIX "%s", json_text_at(load, "call.socket", ""));
    struct error ignored;
    int fd;
    if (net_connect(address, &fd, &ignored) < 0)
        return NULL;

    AUTO_WIRE struct wire *routes = wire_new(fd);
    AUTO_FREE char *opening =
        xasprintf("POST /v1/routes HTTP/1.1\r\nhost: kaon\r\nauthorization: Bearer %s\r\n"
                  "kaon-function-prefix: /fission-function\r\ncontent-length: 0\r\n\r\n",
                  json_text_at(load, "call.token", ""));
    routes->deadline = clock_wall_ms() + OPENING_TIMEOUT_MS;
    if (wire_send(routes, slice_of(opening), SLICE("")) < 0 ||
        wire_read_response(routes, &ignored) < 0 || wire_head(routes)->status != 204)
        return NULL;
    routes->deadline = 0; /* The other end times both calls and silences. */
    return take_ptr(&routes);
}

static void pump(struct wire *from, struct wire *to)
{
    while (wire_fill(from) == 0 && wire_send(to, from->unread, SLICE("")) == 0)
        from->unread.length = 0;
}

static void *pump_replies(void *arg)
{
    const struct junction *junction = arg;
    pump(junction->routes, junction->caller);
    shutdown(junction->caller->fd, SHUT_RDWR);
    shutdown(junction->routes->fd, SHUT_RDWR);
    return NULL;
}

static void join(struct wire *caller, const json_t *load)
{
    AUTO_WIRE struct wire *routes = open_routes(load);
    struct junction junction = {caller, routes};
    pthread_t thread;
    if (!routes || pthread_create(&thread, NULL, pump_replies, &junction) != 0)
        return;
    pump(caller, routes);
    shutdown(routes->fd, SHUT_WR);
    pthread_join(thread, NULL);
}

static void attend(struct wire *caller, void *arg)
{
    struct router *router = arg;
    setsockopt(caller->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (++router->connection_count <= MOST_CONNECTIONS)
        join(caller, router->load);
    router->connection_count--;
}

static void *accept_callers(void *slots)
{
    slots_serve(slots);
}

/* The usual stack would count eight megabytes against the function's memory, for each thread. */
static void use_small_stacks(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

int environment_offer_router(const struct environment *environment, const char *address,
                             struct error *err)
{
    static struct router router;
    router.load = environment->load;
    router.slots =
        (struct slots){.control = -1, .stack_size = STACK_SIZE, .attend = attend, .arg = &router};
    int r = net_listen(address, &router.slots.listener, err);
    if (r < 0)
        return r;
    use_small_stacks();
    r = slots_start_thread(STACK_SIZE, accept_callers, &router.slots);
    return r < 0 ? error_set(err, r, "start a thread") : 0;
}
