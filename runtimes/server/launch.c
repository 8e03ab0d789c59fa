#include "server/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "native/control.h"
#include "native/output.h"
#include "server/seclusion.h"

enum {
    PROBE_INTERVAL_MS = 1,
    /* Our reason for giving up has to arrive before the executor's own timeout does. */
    REPORT_MARGIN_MS = 500,
};

/* A program that is starting, and what it has been offered. */
struct launch {
    struct program program;
    int listener;
    int knock;                /* a connection that waits in the listener's queue */
    in_port_t port, own_port; /* $PORT and the listener's; 0 in the socket style */
    int64_t timeout_ms;
};

static _Noreturn void fail(struct launch *launch, const char *what)
{
    struct buffer text = {0};
    struct slice errors = buffer_slice(&launch->program.last_errors);
    buffer_printf(&text, "%s %s. It must stay in the foreground, and serve HTTP on ",
                  launch->program.command->name, what);
    if (launch->port)
        buffer_printf(&text, "$PORT (%d) at 127.0.0.1, or on ", launch->port);
    buffer_printf(&text, "the %s socket that it inherits as descriptor 3 (LISTEN_FDS)",
                  launch->port ? "TCP" : "Unix");

    AUTO_FREE char *ports = launch->port ? loopback_list_ports(launch->own_port) : xstrdup("");
    if (*ports && !program_has_ended(&launch->program, 0))
        buffer_printf(
            &text, ". It listens on %s; if that cannot change, set the variable PORT to it", ports);
    control_fail("%s%s%.*s", buffer_string(&text), errors.length ? "\n" : "", SLICE_ARGS(errors));
}

static bool has_accepted(const struct launch *launch)
{
    return poll(&(struct pollfd){.fd = launch->listener, .events = POLLIN}, 1, 0) == 0;
}

/* "localhost" is the IPv6 address to some servers. */
static bool find_on_port(in_port_t port, struct loopback *ret)
{
    static const sa_family_t families[] = {AF_INET, AF_INET6};
    for (size_t i = 0; port && i < ARRAY_LEN(families); i++) {
        *ret = (struct loopback){families[i], port};
        AUTO_CLOSE int fd = loopback_connect(*ret, PROBE_INTERVAL_MS);
        if (fd >= 0)
            return true;
    }
    return false;
}

/* Nothing announces a listen() or an accept(), so this has to look again and again. */
static struct loopback await_serving(struct launch *launch)
{
    int64_t margin_ms = MIN(launch->timeout_ms / 4, (int64_t)REPORT_MARGIN_MS);
    int64_t deadline_ms = clock_now_ms() + launch->timeout_ms - margin_ms;
    struct loopback found;
    while (!find_on_port(launch->port, &found)) {
        if (has_accepted(launch)) {
            found = (struct loopback){AF_INET, launch->own_port};
            break;
        }
        if (!program_attend(&launch->program, PROBE_INTERVAL_MS)) {
            int status = program_reap(&launch->program);
            fail(launch, xasprintf("%s before it served", process_describe_ending(status).text));
        }
        if (clock_now_ms() >= deadline_ms)
            fail(launch, xasprintf("did not serve within the loadTimeout of %s",
                                   duration_format(launch->timeout_ms).text));
    }
    close_fd(&launch->knock);
    close_fd(&launch->listener);
    return found;
}

/* Returns a socket that holds the port until the program is about to start. No fixed one would do,
 * as the machine's own servers can show on our loopback interface. */
static int reserve_port(in_port_t *ret)
{
    const char *wished = getenv("PORT");
    int64_t number = 0;
    if (wished && (text_parse_number(slice_of(wished), &number) < 0 || number > UINT16_MAX))
        control_fail("PORT must be the number of a port, not \"%s\"", wished);

    *ret = (in_port_t)number;
    int fd = loopback_bind(ret);
    if (fd == -EADDRINUSE)
        control_fail("the port %d is taken by a server on this machine. Choose another, or a "
                     "network without the machine's ports: private or none",
                     *ret);
    if (fd < 0)
        control_fail("the port %d cannot be used: %s", *ret, strerror(-fd));
    AUTO_FREE char *text = xasprintf("%d", *ret);
    setenv("PORT", text, true);
    return fd;
}

struct program launch_on_port(const struct command *command, const json_t *load,
                              struct loopback *ret_address)
{
    struct launch launch = {.timeout_ms = json_int_at(load, "loadTimeout", MINUTE_MS)};
    int reservation = reserve_port(&launch.port);
    launch.listener = loopback_bind(&launch.own_port);
    if (launch.listener < 0 || listen(launch.listener, SOMAXCONN) < 0)
        control_fail("listen on the loopback interface: %s", strerror(errno));
    launch.knock = loopback_connect((struct loopback){AF_INET, launch.own_port}, SECOND_MS);
    if (launch.knock < 0)
        control_fail("connect on the loopback interface: %s", strerror(-launch.knock));
    /* Until the connection is in the queue, it would seem to have been accepted. */
    poll(&(struct pollfd){.fd = launch.listener, .events = POLLIN}, 1, SECOND_MS);
    close(reservation);

    int r = json_bool_at(load, "sharedNetwork", false) ? seclusion_begin(launch.port) : 0;
    if (r < 0)
        output_say(NULL, "only a NetworkPolicy keeps others from the port %d, as seccomp says: %s",
                   launch.port, strerror(-r));
    launch.program = program_start(command, launch.listener, false);
    *ret_address = await_serving(&launch);
    return launch.program;
}

static void try_on_socket(const struct command *command, const json_t *load)
{
    struct launch launch = {
        .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
        .knock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
        .timeout_ms = json_int_at(load, "loadTimeout", MINUTE_MS),
    };
    /* Bound without a name, it gets an abstract one from the kernel. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    if (bind(launch.listener, &address, sizeof address.sun_family) < 0 ||
        listen(launch.listener, 1) < 0 || getsockname(launch.listener, &address, &length) < 0 ||
        connect(launch.knock, &address, length) < 0)
        control_fail("make a socket for the program: %s", strerror(errno));

    launch.program = program_start(command, launch.listener, true);
    await_serving(&launch);
    program_stop(&launch.program);
}

/* The router's socket has its name outside the sandbox, so we cannot knock on it. A revision's
 * first load tries the program on another, and leaves a compile cache to say that it passed. */
struct program launch_on_socket(const struct command *command, const json_t *load)
{
    if (!json_at(load, "cacheFrom"))
        try_on_socket(command, load);
    const char *cache = json_text_at(load, "cacheTo", NULL);
    struct error err;
    if (cache && fs_replace_file(AT_FDCWD, cache, 0644, SLICE("served\n"), &err) < 0)
        output_say(NULL, "%s", err.message);

    struct program program = program_start(command, LISTENER_FD, false);
    close(LISTENER_FD);
    return program;
}
