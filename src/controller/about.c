#include "controller/about.h"

#include "base/net.h"
#include "controller/keyring.h"
#include "controller/leader.h"
#include "model/tls_settings.h"

void about_health(const struct call *call)
{
    AUTO_JSON json_t *body = json_pack("{ss}", "status", "ok");
    http_respond_json(call->request, 200, body);
}

void about_readiness(const struct call *call)
{
    const struct controller *controller = call->controller;
    if (controller->role->in_cluster && !role_is_ready())
        http_respond_problem(call->request, 503, "%s",
                             controller->hindrance ?: "the controller is starting");
    else
        about_health(call);
}

static void describe_cluster(const struct controller *controller, json_t *server)
{
    const struct leader *leader = controller->leader;
    const char *trouble = leader ? leader_trouble(leader) : controller->hindrance;
    json_object_set_new(server, "cluster", json_true());
    json_object_set_new(server, "controller", json_text(slice_of(controller->role->name)));
    if (leader)
        json_object_set(server, "leader", json_at(leader_of(leader, LEASE_CONTROLLER), "holder"));
    if (trouble)
        json_object_set_new(server, "storeTrouble", json_text(slice_of(trouble)));
}

static void describe_api(const struct role *role, json_t *server)
{
    AUTO_FREE char *address = net_local_address(role->sockets[ROLE_SOCKET_API]);
    if (!address)
        return;
    const char *scheme = tls_settings_scheme(role->settings.tls, TLS_LISTENER_API, address);
    json_object_set_new(server, "api", json_pack("{ss ss}", "listen", address, "scheme", scheme));
}

void about_server(const struct call *call)
{
    const struct role *role = call->controller->role;
    AUTO_JSON json_t *body =
        json_pack("{ss ss s{sI sI sI}}", "version", KAON_VERSION, "listen", role->public_address,
                  "limits", "maxBody", (json_int_t)role->settings.max_body, "maxBundle",
                  (json_int_t)role->settings.max_bundle, "maxBundleFiles",
                  (json_int_t)role->settings.max_bundle_files);
    const char *scheme =
        tls_settings_scheme(role->settings.tls, TLS_LISTENER_PUBLIC, role->public_address);
    json_object_set_new(body, "scheme", json_string(scheme));
    if (role->in_cluster)
        describe_cluster(call->controller, body);
    else
        describe_api(role, body);
    http_respond_json(call->request, 200, body);
}

void about_keys(const struct call *call)
{
    AUTO_JSON json_t *body = keyring_describe(call->controller->keyring);
    http_respond_json(call->request, 200, body);
}
