#include "client/transport.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/net.h"
#include "base/poller.h"
#include "base/text.h"
#include "base/timer.h"

enum { IDLE_CONNECTIONS = 16, CONNECT_TIMEOUT_MS = 10000 };
enum { DNS_CACHE_S = 2 }; /* a pod that is replaced keeps its name and not its address */

struct transport {
    uv_loop_t *loop;
    CURLM *multi;
    struct timer *timer;
    char *base_url;
    char *socket_path; /* NULL over TCP */
    int socket_folder; /* open while a long socket path goes through it */
    bool direct;       /* no proxy could reach the server */
    const struct transport_events *events;
    void *arg;
};

struct watched_socket {
    struct transport *transport;
    struct poller *poller;
    curl_socket_t fd;
};

static void advance(struct transport *transport, curl_socket_t fd, int readiness)
{
    int count;
    curl_multi_socket_action(transport->multi, fd, readiness, &count);
    for (CURLMsg *news; (news = curl_multi_info_read(transport->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &owner);
        transport->events->ended(owner, news->data.result);
    }
    transport->events->settled(transport->arg);
}

static void on_socket_ready(int events, void *arg)
{
    const struct watched_socket *watched = arg;
    int readiness = (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                    (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    advance(watched->transport, watched->fd, readiness);
}

static void on_timer(void *transport)
{
    advance(transport, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *transfer, curl_socket_t fd, int wanted, void *arg, void *known)
{
    (void)transfer;
    struct transport *transport = arg;
    struct watched_socket *watched = known;
    if (wanted == CURL_POLL_REMOVE) {
        if (watched)
            poller_free(watched->poller);
        free(watched);
        return 0;
    }
    if (!watched) {
        watched = xmalloc(sizeof *watched);
        *watched = (struct watched_socket){.transport = transport, .fd = fd};
        watched->poller = poller_new(transport->loop, fd, 0, on_socket_ready, watched);
        curl_multi_assign(transport->multi, fd, watched);
    }
    poller_set(watched->poller, (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                                    (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0));
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *arg)
{
    (void)multi;
    struct transport *transport = arg;
    if (delay_ms < 0)
        timer_stop(transport->timer);
    else
        timer_start(transport->timer, delay_ms);
    return 0;
}

bool transport_is_local(const char *url)
{
    CURLU *parsed = curl_url();
    char *host = NULL;
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);

    struct in_addr v4;
    bool numeric = host && inet_pton(AF_INET, host, &v4) == 1;
    bool local = numeric ? v4.s_addr == INADDR_ANY || ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET
                         : text_equal(host, "localhost") || text_equal(host, "[::1]");
    curl_free(host);
    curl_url_cleanup(parsed);
    return local;
}

static void set_address(struct transport *transport, const char *address)
{
    if (slice_starts_with(slice_of(address), SLICE(NET_UNIX_PREFIX))) {
        transport->socket_path = xstrdup(address + strlen(NET_UNIX_PREFIX));
        address = "localhost";
    }
    struct slice rest = slice_of(address);
    while (rest.length && rest.data[rest.length - 1] == '/')
        rest.length--;
    const char *scheme = strstr(address, "://") ? "" : "http://";
    const char *host = address[0] == ':' ? "localhost" : "";
    transport->base_url = xasprintf("%s%s%.*s", scheme, host, SLICE_ARGS(rest));
    transport->direct = transport_is_local(transport->base_url);
}

struct transport *transport_new(uv_loop_t *loop, const char *address,
                                const struct transport_events *events, void *arg)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct transport *transport = xmalloc(sizeof *transport);
    *transport = (struct transport){
        .loop = loop,
        .multi = curl_multi_init(),
        .timer = timer_new(loop, on_timer, transport),
        .socket_folder = -1,
        .events = events,
        .arg = arg,
    };
    set_address(transport, address);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETDATA, transport);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERDATA, transport);
    curl_multi_setopt(transport->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
    return transport;
}

void transport_go_direct(struct transport *transport)
{
    transport->direct = true;
}

/* A path too long for a socket address goes through a descriptor of its folder. A new server makes
 * the folder anew, so it is opened each time, but under one number, since libcurl tells
 * connections apart by their paths. */
static char *short_socket_path(struct transport *transport)
{
    const char *path = transport->socket_path;
    const char *name = strrchr(path, '/');
    if (strlen(path) < sizeof(struct sockaddr_un){0}.sun_path || !name)
        return xstrdup(path);

    AUTO_FREE char *folder_path = xstrndup(path, (size_t)(name - path));
    AUTO_CLOSE int folder = open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (transport->socket_folder < 0)
        transport->socket_folder = take_fd(&folder);
    else if (folder >= 0)
        dup3(folder, transport->socket_folder, O_CLOEXEC);
    return xasprintf("/proc/self/fd/%d%s", transport->socket_folder, name);
}

void transport_start(struct transport *transport, CURL *transfer, const char *path)
{
    AUTO_FREE char *url = xasprintf("%s%s", transport->base_url, path);
    curl_easy_setopt(transfer, CURLOPT_URL, url);
    curl_easy_setopt(transfer, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(transfer, CURLOPT_DNS_CACHE_TIMEOUT, (long)DNS_CACHE_S);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Or else stopping a transfer would block until the name server had answered its lookup. */
    curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (transport->direct)
        curl_easy_setopt(transfer, CURLOPT_PROXY, "");
    if (transport->socket_path) {
        AUTO_FREE char *socket_path = short_socket_path(transport);
        curl_easy_setopt(transfer, CURLOPT_UNIX_SOCKET_PATH, socket_path);
    }
    curl_multi_add_handle(transport->multi, transfer);
}

void transport_stop(struct transport *transport, CURL *transfer)
{
    curl_multi_remove_handle(transport->multi, transfer);
    curl_easy_cleanup(transfer);
}

void transport_free(struct transport *transport)
{
    curl_multi_cleanup(transport->multi);
    curl_global_cleanup();
    timer_free(transport->timer);
    close_fd(&transport->socket_folder);
    free(transport->socket_path);
    free(transport->base_url);
    free(transport);
}
