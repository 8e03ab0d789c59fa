#include "router/router.h"

#include "base/poller.h"
#include "client/follower.h"
#include "client/usage_sender.h"
#include "edge/edge.h"
#include "router/access.h"
#include "router/entry.h"
#include "router/farewell.h"
#include "router/figures.h"
#include "router/guard.h"
#include "router/lasting.h"
#include "router/queue.h"
#include "router/relay.h"

static void on_put(json_t *object, void *arg)
{
    struct router *router = arg;
    catalog_put(&router->catalog, object);
}

static void on_remove(const char *kind, const char *namespace, const char *name, void *arg)
{
    struct router *router = arg;
    catalog_remove(&router->catalog, kind, namespace, name);
}

static void *admit_function(int connection, void *arg)
{
    struct router *router = arg;
    return ration_take(&router->ration, connection);
}

static void dismiss_function(void *ticket)
{
    ration_return(ticket);
}

static void listen_on(struct router *router, enum role_socket socket,
                      struct http_server_options options)
{
    const struct role *role = router->role;
    options.header_timeout_ms = role->settings.header_timeout_ms;
    options.client_timeout_ms = role->settings.client_timeout_ms;
    options.keep_alive_ms = role->settings.keep_alive_ms;
    options.serves_calls = true;
    options.arg = router;
    access_prepare(router, socket, &options);
    if (socket == ROLE_SOCKET_PUBLIC) {
        edge_equip(&options, role, TLS_LISTENER_PUBLIC, role->sockets[socket]);
        /* Instances would run out of work while we read a thousand requests in a row. */
        options.line = poller_line_new(role->loop);
    }
    router->servers[socket] = http_server_new(role->loop, role->sockets[socket], &options);
}

/* Until now callers have waited in the listeners' queues, rather than be told 404. */
static void on_listed(void *arg)
{
    listen_on(arg, ROLE_SOCKET_PUBLIC, (struct http_server_options){.on_request = entry_public});
    listen_on(arg, ROLE_SOCKET_INVOKE, (struct http_server_options){.on_request = entry_invoke});
    listen_on(arg, ROLE_SOCKET_CALLS,
              (struct http_server_options){
                  .on_request = entry_function,
                  .admit = admit_function,
                  .dismiss = dismiss_function,
              });
    farewell_prepare(arg);
    role_announce_ready();
}

int router_start(const struct role *role, struct error *err)
{
    static const struct link_events link_events = {queue_serve, queue_refuse,
                                                   relay_note_instance_end, lasting_drain_instance};
    static const struct follower_events follower_events = {on_put, on_remove, on_listed};
    (void)err;

    struct router *router = xmalloc(sizeof *router);
    *router = (struct router){
        .role = role,
        .catalog.routes = route_table_new(),
        .catalog.on_readiness = queue_follow_readiness,
        .catalog.on_split = queue_follow_split,
        .catalog.on_removal = queue_forget_function,
        .proxies = proxies_new(role->settings.trusted_proxies),
        .ration = ration_make(role->settings.isolated),
    };
    struct client *client = client_new(role->loop, role->api_address, role->api_token);
    router->catalog.guardhouse = guardhouse_new(client);
    router->link = link_start(role, client, &router->fleet, &link_events);
    router->usage = usage_sender_new(client);
    figures_register(router);
    router->follower = follower_start(client, "tokens,functions,triggers,runtimes,secrets",
                                      role->name, &follower_events, router);
    return 0;
}
