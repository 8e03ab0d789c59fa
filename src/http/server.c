/* The listening side of the server, and what its connections have in common. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/poller.h"
#include "base/random.h"
#include "http/connection.h"

enum {
    ACCEPTS_PER_TURN = 16, /* leaves some to other processes, and time to open connections */
    STARVED_PAUSE_MS = 50,
    LAST_CHANCE_MS = 250, /* for a request that is on its way to a server that closes */
};

union peer_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage storage;
};

static void format_peer(const union peer_address *address, char text[INET6_ADDRSTRLEN])
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->v4.sin_addr, text, INET6_ADDRSTRLEN);
    else if (address->any.sa_family != AF_INET6)
        text[0] = '\0';
    else if (IN6_IS_ADDR_V4MAPPED(v6))
        inet_ntop(AF_INET, &v6->s6_addr[12], text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, v6, text, INET6_ADDRSTRLEN);
}

/* The client stays in the listener's queue, which would wake the loop without end. */
static void pause_accepting(struct http_server *server, const char *reason)
{
    if (!server->starved)
        log_warning("new connections must wait: %s", reason);
    server->starved = true;
    poller_set(server->poller, 0);
    timer_start(server->accept_again, STARVED_PAUSE_MS);
}

static void on_accept_again(void *arg)
{
    struct http_server *server = arg;
    poller_set(server->poller, UV_READABLE);
}

static void on_acceptable(int events, void *arg)
{
    (void)events;
    struct http_server *server = arg;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (!crowd_can_grow(&server->crowd)) {
            pause_accepting(server, "as many as maxConnections allows are being served");
            return;
        }
        union peer_address address = {0};
        socklen_t length = sizeof address;
        int fd = accept4(server->listener, &address.any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EAGAIN)
                server->starved = false;
            else if (errno != ECONNABORTED && errno != EINTR)
                pause_accepting(server, strerror(errno));
            return;
        }
        char peer[INET6_ADDRSTRLEN];
        format_peer(&address, peer);
        http_connection_start(server, fd, peer);
    }
}

struct http_server *http_server_new(uv_loop_t *loop, int listener,
                                    const struct http_server_options *options)
{
    struct http_server *server = xcalloc(1, sizeof *server);
    server->loop = loop;
    server->options = *options;
    server->crowd =
        (struct crowd){.most = options->max_connections, .most_weight = options->max_client_memory};
    server->listener = listener;
    server->poller = poller_new(loop, listener, UV_READABLE, on_acceptable, server);
    server->accept_again = timer_new(loop, on_accept_again, server);
    return server;
}

void http_server_close(struct http_server *server, bool has_successor)
{
    /* Closing would reset the connections that wait to be accepted. */
    for (size_t before = SIZE_MAX; server->poller && before != server->connections.length;) {
        before = server->connections.length;
        on_acceptable(UV_READABLE, server);
    }
    poller_free(take_ptr(&server->poller));
    timer_free(take_ptr(&server->accept_again));
    close_fd(&server->listener);
    if (!has_successor)
        server->options.keep_alive_ms = LAST_CHANCE_MS;
    LIST_FOR_EACH(connection, &server->connections, struct connection, node)
        http_connection_wind_down(connection);
}

struct slice http_server_date(struct http_server *server)
{
    time_t now = time(NULL);
    if (now != server->date_made_at) {
        struct tm fields;
        strftime(server->date, sizeof server->date, "%a, %d %b %Y %H:%M:%S GMT",
                 gmtime_r(&now, &fields));
        server->date_made_at = now;
    }
    return (struct slice){server->date, sizeof server->date - 1};
}

void http_server_make_id(struct http_server *server, char id[HTTP_ID_LENGTH])
{
    static const char digits[] = "0123456789abcdef";
    if (server->entropy_left < HTTP_ID_LENGTH / 2) {
        random_fill(server->entropy, sizeof server->entropy);
        server->entropy_left = sizeof server->entropy;
    }
    for (size_t i = 0; i < HTTP_ID_LENGTH; i += 2) {
        unsigned char byte = server->entropy[--server->entropy_left];
        id[i] = digits[byte >> 4];
        id[i + 1] = digits[byte & 0xf];
    }
}
