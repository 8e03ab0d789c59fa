#include "cli/role_in_pod.h"

#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/log_format.h"
#include "base/net.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/role_keys.h"
#include "edge/edge.h"
#include "http/probes.h"
#include "metrics/exposition.h"
#include "model/briefing.h"

#define DNS_PATIENCE_MS MINUTE_MS

const struct flag role_in_pod_flags[] = {
    {"cluster", .help = "Run by itself, as a pod's process"},
    {"secrets", "DIR", "Holds the role's tokens and keys"},
    {"settings", "FILE", "As for `kaon serve`"},
    {"data", "DIR", "Its working folder"},
    {"store", "URL", "For the controller: where objects are kept"},
    {"queue", "URL", "For the controller: where events are kept"},
    {"public", "ADDRESS", "For the controller: where users reach the routers"},
    {"invoke", "ADDRESS", "For the controller: the routers' Service for calls"},
    {"calls", "ADDRESS", "For the executor: the routers' Service for context.call"},
    {"controller", "ADDRESS", "For the others: the controllers' Service"},
    {0},
};

/* What each kind of role must be given. The last is for any other. */
static const struct needs {
    const char *kind;
    const char *flags[5];
    enum role_port ports[ROLE_SOCKET_COUNT]; /* by enum role_socket */
    bool faces_clients;                      /* and so needs the certificates */
} all_needs[] = {
    {"controller", {"store", "queue", "invoke", "data"}, {ROLE_PORT_API}, true},
    {"router", {"controller"}, {ROLE_PORT_PUBLIC, ROLE_PORT_INVOKE, ROLE_PORT_CALLS}, true},
    {"executor", {"controller", "calls", "data"}, {ROLE_PORT_EXECUTOR}},
    {NULL, {"controller"}},
};

static const struct needs *needs_of(const char *kind)
{
    const struct needs *needs = all_needs;
    while (needs->kind && !text_equal(needs->kind, kind))
        needs++;
    return needs;
}

static int check_given(const struct needs *needs, const struct arguments *arguments,
                       struct error *err)
{
    if (!arguments_has(arguments, "secrets"))
        return usage_error(err, "--secrets is needed");
    for (const char *const *flag = needs->flags; *flag; flag++)
        if (!arguments_has(arguments, *flag))
            return usage_error(err, "--%s is needed", *flag);
    if (!getenv("KAON_POD_NAME") || !getenv("KAON_POD_IP"))
        return usage_error(err, "$KAON_POD_NAME and $KAON_POD_IP must be set");
    return 0;
}

static int read_files(const char *kind, const struct arguments *arguments, struct role *role,
                      struct error *err)
{
    static json_t *keys, *document; /* The role borrows from them. */

    const char *secrets = arguments_value(arguments, "secrets", NULL);
    role->keys_folder = realpath(secrets, NULL);
    if (!role->keys_folder)
        return error_set(err, -errno, "find %s", secrets);
    int r = role_keys_read(secrets, kind, &keys, err);
    briefing_lend(keys, role);

    const char *settings = arguments_value(arguments, "settings", NULL);
    if (r == 0 && settings)
        r = settings_read_file(settings, &document, err);
    return r < 0 ? r : settings_from_json(document, &role->settings, err);
}

static int enter_folder(const struct arguments *arguments, struct role *role, struct error *err)
{
    const char *folder = arguments_value(arguments, "data", ".");
    if (chdir(folder) < 0 || !(role->data_dir = get_current_dir_name()))
        return error_set(err, -errno, "enter the data folder %s", folder);
    return 0;
}

/* A Service keeps its address for as long as it exists, so once is enough. */
static int resolve_service(const struct arguments *arguments, const char *flag, const char **ret,
                           struct error *err)
{
    const char *address = arguments_value(arguments, flag, NULL);
    if (!address)
        return 0;
    int64_t deadline = clock_now_ms() + DNS_PATIENCE_MS;
    int r;
    while ((r = net_resolve(address, (char **)ret, err)) < 0 && clock_now_ms() < deadline) {
        log_warning("%s; trying again", err->message);
        sleep(1);
    }
    return r;
}

/* Every interface, since port-forward and meshes come in by loopback. Outside a pod, a loopback
 * address of its own lets several roles share a machine. */
static char *listening_address(const struct role *role, enum role_port port)
{
    const char *host = role->own_host[0] == '[' ? "[::]" : "0.0.0.0";
    if (slice_starts_with(slice_of(role->own_host), SLICE("127.")))
        host = role->own_host;
    return xasprintf("%s:%d", host, port);
}

static bool is_ready(void *arg)
{
    (void)arg;
    return role_is_ready();
}

static int listen_on_ports(const struct needs *needs, struct role *role, struct error *err)
{
    static struct probes probes = {is_ready};
    exposition_offer(&probes);

    for (size_t i = 0; i < ROLE_SOCKET_COUNT && needs->ports[i]; i++) {
        AUTO_FREE char *address = listening_address(role, needs->ports[i]);
        int r = net_listen(address, &role->sockets[i], err);
        if (r < 0)
            return r;
    }
    AUTO_FREE char *address = listening_address(role, ROLE_PORT_PROBES);
    return probes_serve(role->loop, address, &probes, err);
}

static void end_at_once(int number)
{
    (void)number;
    _exit(0);
}

int role_enter_pod(const char *kind, const struct arguments *arguments, struct role *role,
                   struct error *err)
{
    const struct needs *needs = needs_of(kind);
    int r = check_given(needs, arguments, err);
    if (r < 0)
        return r;

    /* Process 1 ignores a signal that it has no handler for. A role that drains replaces this. */
    signal(SIGTERM, end_at_once);
    signal(SIGPIPE, SIG_IGN);
    process_allow_many_descriptors();
    log_set_name(kind);
    role_stand_alone();

    const char *ip = getenv("KAON_POD_IP") ?: "";
    *role = (struct role){
        .name = getenv("KAON_POD_NAME"),
        .in_cluster = true,
        .api_address = arguments_value(arguments, "controller", NULL),
        .public_address = arguments_value(arguments, "public", "127.0.0.1:8080"),
        .store_url = arguments_value(arguments, "store", NULL),
        .queue_url = arguments_value(arguments, "queue", NULL),
        .own_host = strchr(ip, ':') ? xasprintf("[%s]", ip) : ip,
        .sockets = {-1, -1, -1},
        .loop = uv_default_loop(),
    };
    r = read_files(kind, arguments, role, err);
    log_use_json(role->settings.json_log);
    if (r == 0 && needs->faces_clients)
        r = edge_check(&role->settings, NULL, err);
    if (r == 0)
        r = enter_folder(arguments, role, err);
    if (r == 0)
        r = resolve_service(arguments, "invoke", &role->invoke_address, err);
    if (r == 0)
        r = resolve_service(arguments, "calls", &role->calls_address, err);
    if (r == 0)
        r = resolve_service(arguments, "controller", &role->api_address, err);
    return r < 0 ? r : listen_on_ports(needs, role, err);
}
