/* The child's side of starting a role. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/installation.h"
#include "base/log.h"
#include "base/log_format.h"
#include "base/net.h"
#include "model/briefing.h"
#include "model/tracing.h"
#include "sandbox/packet.h"
#include "supervisor/launch.h"

int supervisor_enter_role(const char *name, struct role *ret, struct error *err)
{
    /* The role borrows from these for as long as the process lives. */
    static struct packet briefing;
    static char data_dir[PATH_MAX];

    if (packet_receive(ROLE_READY_FD, MIB, &briefing) < 0)
        return error_say(err, -EINVAL, "roles are started by `kaon serve`, not by hand");
    const json_t *message = briefing.message;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != json_int_at(message, "server.pid", 0))
        return error_say(err, -ESRCH, "the supervisor has gone");

    AUTO_FREE char *title = xasprintf("kaon-%s", name);
    prctl(PR_SET_NAME, title);
    log_set_name(name);
    signal(SIGPIPE, SIG_IGN);
    unsetenv(LAUNCH_IDLE_GNUTLS); /* What we run may count on GnuTLS. */
    close_range(ROLE_READY_FD, ~0U, CLOSE_RANGE_CLOEXEC);

    if (!getcwd(data_dir, sizeof data_dir))
        return error_set(err, -errno, "find the data folder");
    *ret = (struct role){
        .name = name,
        .data_dir = data_dir,
        .api_address = NET_UNIX_PREFIX DATA_API_SOCKET,
        .invoke_address = json_text_at(message, "server.invoke", NULL),
        .executor_address = NET_UNIX_PREFIX DATA_EXECUTOR_SOCKET,
        .public_address = json_text_at(message, "server.listen", NULL),
        .store_url = json_text_at(message, "store", DATA_STORE_URL),
        .queue_url = json_text_at(message, "queue", DATA_QUEUE_URL),
        .keys_folder = DATA_KEYS,
        .sockets = {ROLE_FIRST_SOCKET_FD, ROLE_FIRST_SOCKET_FD + 1, ROLE_FIRST_SOCKET_FD + 2},
        .host = json_at(message, "host"),
        .controllers_running = json_array_size(json_at(message, "running.controller")),
        .routers_running = json_array_size(json_at(message, "running.router")),
        .loop = uv_default_loop(),
    };
    briefing_lend(message, ret);
    return settings_from_json(json_at(message, "settings"), &ret->settings, err);
}

int supervisor_run_trigger(const struct role *role, struct error *err)
{
    setenv("KAON_URL", role->api_address, 1);
    setenv("KAON_TOKEN", role->api_token, 1);
    setenv("KAON_INVOKE", role->invoke_address, 1);
    setenv("KAON_MEMBER", role->name, 1);
    setenv(LOG_FORMAT_VARIABLE, role->settings.json_log ? "json" : "text", 1);
    AUTO_BUFFER struct buffer tracing = {0};
    if (role->settings.tracing)
        json_append(&tracing, role->settings.tracing);
    setenv(TRACING_VARIABLE, buffer_string(&tracing), 1);
    AUTO_FREE char *patience = xasprintf("%jdms", (intmax_t)role->settings.drain_timeout_ms);
    setenv("KAON_DRAIN_TIMEOUT", patience, 1);
    signal(SIGPIPE, SIG_DFL);

    AUTO_FREE char *program = xasprintf("kaon-%s", role->name);
    AUTO_FREE char *path = installation_path(program);
    execv(path, (char *[]){path, NULL});
    return error_set(err, -errno, "run %s", path);
}
