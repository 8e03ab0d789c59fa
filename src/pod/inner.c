#include "pod/inner.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "base/poller.h"
#include "base/text.h"
#include "base/timer.h"
#include "model/pod_setup.h"
#include "pod/marker.h"
#include "sandbox/channel.h"

enum { END_TIMEOUT_MS = 2000 }; /* for the agent to pass on the last logs */

struct inner {
    uv_loop_t *loop;
    const struct inner_events *events;
    void *arg;
    enum { AWAITED, CONNECTED, GREETED, CLOSED } stage;
    struct timer *deadline;

    /* Until the agent comes. */
    int door;
    struct poller *door_poller;
    int log, listener;

    struct channel *channel;
    int memory_events; /* a file of the other container's cgroup, or -1 */
    int64_t oom_kills;
};

bool inner_ran_out_of_memory(struct inner *inner)
{
    static const char field[] = "\noom_kill ";
    char text[512] = "";
    if (inner->memory_events < 0 || pread(inner->memory_events, text, sizeof text - 1, 0) < 0)
        return false;

    const char *found = strstr(text, field);
    int64_t before = inner->oom_kills;
    inner->oom_kills = found ? strtoll(found + strlen(field), NULL, 10) : before;
    return inner->oom_kills > before;
}

static void close_door(struct inner *inner)
{
    AUTO_FREE char *path = pod_path(POD_AGENT_SOCKET);
    unlink(path);
    poller_free(take_ptr(&inner->door_poller));
    close_fd(&inner->door);
    close_fd(&inner->log);
    close_fd(&inner->listener);
}

static void on_close(void *arg)
{
    struct inner *inner = arg;
    inner->stage = CLOSED;
    timer_stop(inner->deadline);
    channel_free(take_ptr(&inner->channel));
    inner->events->on_close(inner->arg);
}

/* The first packet comes before there is any user code, so its descriptor is what it seems. */
static void on_packet(struct packet *packet, void *arg)
{
    struct inner *inner = arg;
    if (inner->stage == GREETED) {
        inner->events->on_packet(packet, inner->arg);
        return;
    }
    inner->stage = GREETED;
    inner->memory_events = packet_take_fd(packet, 0);
    inner_ran_out_of_memory(inner);
}

static void on_knock(int events, void *arg)
{
    static const struct channel_events channel_events = {on_packet, on_close};

    (void)events;
    struct inner *inner = arg;
    int socket = accept4(inner->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0)
        return;
    inner->stage = CONNECTED;
    inner->channel = channel_new(inner->loop, socket, &channel_events, inner);

    const int fds[] = {inner->log, inner->listener};
    channel_send(inner->channel, json_pack("{ss}", "type", "launch"), fds,
                 inner->listener < 0 ? 1 : 2);
    close_door(inner);
}

static int open_door(int *ret_fd, struct error *err)
{
    AUTO_FREE char *path = pod_path(POD_AGENT_SOCKET);
    AUTO_CLOSE int door = -1;
    int r = packet_listen(path, &door, err);
    if (r < 0)
        return r;
    if (chmod(path, 0666) < 0) /* The agent is another user. */
        return error_set(err, -errno, "open up %s", path);
    *ret_fd = take_fd(&door);
    return 0;
}

int inner_open(uv_loop_t *loop, int log, int listener, const struct inner_events *events, void *arg,
               struct inner **ret, struct error *err)
{
    int door = -1;
    int r = marker_leave(err);
    if (r == 0)
        r = open_door(&door, err);
    if (r < 0) {
        close_fd(&log);
        close_fd(&listener);
        return r;
    }

    struct inner *inner = xmalloc(sizeof *inner);
    *inner = (struct inner){
        .loop = loop,
        .events = events,
        .arg = arg,
        .deadline = timer_new(loop, on_close, inner),
        .door = door,
        .door_poller = poller_new(loop, door, UV_READABLE, on_knock, inner),
        .log = log,
        .listener = listener,
        .memory_events = -1,
    };
    *ret = inner;
    return 0;
}

void inner_send(struct inner *inner, json_t *message, const int *fds, size_t fd_count)
{
    if (inner->channel)
        channel_send(inner->channel, message, fds, fd_count);
    else
        json_decref(message);
}

void inner_end(struct inner *inner)
{
    if (inner->stage == AWAITED) {
        close_door(inner);
        timer_start(inner->deadline, 0);
    } else if (inner->stage != CLOSED) {
        shutdown(channel_socket(inner->channel), SHUT_WR);
        timer_start_by(inner->deadline, END_TIMEOUT_MS);
    }
}
