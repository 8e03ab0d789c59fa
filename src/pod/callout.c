#include "pod/callout.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/net.h"
#include "http/forward.h"
#include "model/pod_setup.h"
#include "model/routes_pass.h"

enum {
    MOST_CONNECTIONS = 1024,
    MOST_REFUSED = 256, /* more than these are not even told why */
};

struct callout {
    struct http_server *server;
    char *address;
    size_t connection_count;
};

static void *admit(int fd, void *arg)
{
    (void)fd;
    struct callout *callout = arg;
    if (!callout->address || callout->connection_count >= MOST_CONNECTIONS + MOST_REFUSED)
        return NULL;
    callout->connection_count++;
    return callout;
}

static void dismiss(void *ticket)
{
    struct callout *callout = ticket;
    callout->connection_count--;
}

/* Each call has a connection of its own, so that the Service spreads them and none goes stale. */
static void on_request(struct http_request *request, void *arg)
{
    struct callout *callout = arg;
    if (callout->connection_count > MOST_CONNECTIONS) {
        http_response_begin(request, 429);
        http_response_header(request, SLICE("Kaon-Error"), SLICE("queue-full"));
        http_response_header(request, SLICE("Retry-After"), SLICE("1"));
        http_response_problem(request, "this pod has too many connections open for context.call",
                              NULL);
        return;
    }
    if (routes_pass_accept(request))
        return;

    const char *pass = http_connection_note(request);
    struct http_forward_options options = {
        .address = callout->address,
        .peer = "the router",
        .timeout_ms = 24 * HOUR_MS, /* The router keeps the call's own deadline. */
        .mark = pass ? ROUTES_PASS_HEADER : NULL,
        .mark_value = pass,
    };
    http_forward(request, &options);
}

int callout_open(uv_loop_t *loop, struct callout **ret, struct error *err)
{
    AUTO_FREE char *path = pod_path(POD_CALL_SOCKET);
    AUTO_FREE char *address = xasprintf(NET_UNIX_PREFIX "%s", path);
    AUTO_CLOSE int listener = -1;
    int r = net_listen(address, &listener, err);
    if (r < 0)
        return r;
    if (chmod(path, 0666) < 0) /* The function is another user. */
        return error_set(err, -errno, "open up %s", path);

    struct callout *callout = xcalloc(1, sizeof *callout);
    struct http_server_options options = {
        .header_timeout_ms = MINUTE_MS,
        .client_timeout_ms = HOUR_MS,
        .keep_alive_ms = MINUTE_MS,
        .on_request = on_request,
        .admit = admit,
        .dismiss = dismiss,
        .arg = callout,
    };
    callout->server = http_server_new(loop, take_fd(&listener), &options);
    *ret = callout;
    return 0;
}

void callout_direct(struct callout *callout, const char *address)
{
    replace_string(&callout->address, address);
}
