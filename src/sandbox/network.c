#include "sandbox/network.h"

#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "sandbox/channel.h"
#include "sandbox/network_uplink.h"

enum { START_TIMEOUT_MS = 20000 };

struct network {
    const struct network_events *events;
    void *arg;
    struct channel *line;
    int64_t memory;
    struct timer *deadline; /* of the start */
    struct error failure;   /* what to report when that comes */
};

int network_check(const char *mode, bool isolated, struct error *err)
{
    if (isolated || text_equal(mode, "host"))
        return 0;
    if (text_equal(mode, "own"))
        return error_say(err, -ENOTSUP,
                         "a program that listens on a port needs a network namespace, or callers "
                         "could bypass the router, and this server runs with --isolation none");
    return error_say(err, -ENOTSUP,
                     "--network %s needs a network namespace, and this server runs with "
                     "--isolation none",
                     mode);
}

bool network_has_uplink(const char *mode)
{
    return text_equal(mode, "private") || text_equal(mode, "own");
}

static void lose(struct network *network, const char *reason)
{
    struct error err;
    error_say(&err, -ENETDOWN, "the sandbox's network failed: %s", reason);
    channel_free(take_ptr(&network->line));
    timer_stop(network->deadline);
    network->events->on_lost(err.message, network->arg);
}

static void on_packet(struct packet *packet, void *arg)
{
    struct network *network = arg;
    const char *type = json_text_at(packet->message, "type", NULL);
    if (text_equal(type, "ready")) {
        timer_stop(network->deadline);
        network->memory = json_int_at(packet->message, "memory", 0);
        network->events->on_ready(network->arg);
    } else if (text_equal(type, "ended")) {
        /* The sandbox went first, and its own account of that is the one to report. */
        channel_free(take_ptr(&network->line));
    } else {
        lose(network, json_text_at(packet->message, "message", ""));
    }
}

static void on_close(void *arg)
{
    lose(arg, "the process that watches over pasta has ended");
}

static void on_deadline(void *arg)
{
    struct network *network = arg;
    lose(network, network->failure.message);
}

struct network *network_adopt(uv_loop_t *loop, int line, const struct network_events *events,
                              void *arg)
{
    static const struct channel_events line_events = {on_packet, on_close};

    struct network *network = xmalloc(sizeof *network);
    *network = (struct network){
        .events = events,
        .arg = arg,
        .line = line < 0 ? NULL : channel_new(loop, line, &line_events, network),
        .deadline = timer_new(loop, on_deadline, network),
    };
    return network;
}

static int spawn_uplink(const char *mode, int pidfd, int *ret_line, struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    int r = packet_pair(&ours, &theirs, err);
    if (r < 0)
        return r;

    pid_t pid;
    AUTO_FREE char *program = installation_path("kaon-agent");
    char *argv[] = {"kaon-agent", "uplink", (char *)mode, NULL};
    const int fds[] = {-1, -1, -1, [UPLINK_LINE_FD] = theirs, [UPLINK_SANDBOX_FD] = pidfd};
    struct process_spec spec = {program, argv, environ, fds, ARRAY_LEN(fds)};
    r = process_spawn(&spec, &pid, err);
    if (r == 0)
        *ret_line = take_fd(&ours);
    return r;
}

struct network *network_start(uv_loop_t *loop, const char *mode, int pidfd,
                              const struct network_events *events, void *arg)
{
    int line = -1;
    struct error failure;
    int r = spawn_uplink(mode, pidfd, &line, &failure);
    if (r == 0)
        error_say(&failure, -ETIMEDOUT, "pasta did not start within %s",
                  duration_format(START_TIMEOUT_MS).text);

    struct network *network = network_adopt(loop, line, events, arg);
    network->failure = failure;
    timer_start(network->deadline, r < 0 ? 0 : START_TIMEOUT_MS);
    return network;
}

int64_t network_memory(const struct network *network)
{
    return network->memory;
}

int network_line(const struct network *network)
{
    return network->line ? channel_socket(network->line) : -1;
}

void network_free(struct network *network)
{
    if (!network)
        return;
    channel_free(network->line);
    timer_free(network->deadline);
    free(network);
}
