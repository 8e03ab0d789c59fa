#include "sandbox/channel.h"

#include <fcntl.h>

#include "base/list.h"
#include "base/poller.h"

enum { LARGEST_MESSAGE = 64 * 1024, LONGEST_QUEUE = 100000 };

struct channel {
    int socket;
    struct poller *poller;
    struct list queue; /* of struct queued */
    const struct channel_events *events;
    void *arg;
};

struct queued {
    struct list_node node;
    struct packet packet;
};

static void discard(struct queued *queued)
{
    list_remove(&queued->node);
    packet_release(&queued->packet);
    free(queued);
}

/* The owner hears of it when the next read finds the end. */
static void give_up(struct channel *channel)
{
    shutdown(channel->socket, SHUT_RDWR);
    LIST_FOR_EACH(queued, &channel->queue, struct queued, node)
        discard(queued);
}

static void flush(struct channel *channel)
{
    LIST_FOR_EACH(queued, &channel->queue, struct queued, node) {
        const struct packet *packet = &queued->packet;
        int r = packet_send(channel->socket, packet->message, packet->fds, packet->fd_count);
        if (r == -EAGAIN)
            return;
        if (r < 0) {
            give_up(channel);
            break;
        }
        discard(queued);
    }
    poller_set(channel->poller, UV_READABLE);
}

static void on_ready(int events, void *arg)
{
    struct channel *channel = arg;
    if (events & UV_WRITABLE)
        flush(channel);
    if (!(events & UV_READABLE))
        return;

    AUTO_PACKET struct packet packet = {0};
    int r = packet_receive(channel->socket, LARGEST_MESSAGE, &packet);
    if (r == 0) {
        channel->events->on_packet(&packet, channel->arg);
    } else if (r != -EAGAIN) {
        poller_set(channel->poller, 0);
        channel->events->on_close(channel->arg);
    }
}

struct channel *channel_new(uv_loop_t *loop, int socket, const struct channel_events *events,
                            void *arg)
{
    struct channel *channel = xmalloc(sizeof *channel);
    *channel = (struct channel){.socket = socket, .events = events, .arg = arg};
    channel->poller = poller_new(loop, socket, UV_READABLE, on_ready, channel);
    return channel;
}

int channel_socket(const struct channel *channel)
{
    return channel->socket;
}

static int enqueue(struct channel *channel, json_t *message, const int *fds, size_t fd_count)
{
    if (channel->queue.length >= LONGEST_QUEUE)
        return -ENOBUFS;

    struct queued *queued = xcalloc(1, sizeof *queued);
    list_append(&channel->queue, &queued->node);
    queued->packet.message = json_incref(message);
    for (size_t i = 0; i < fd_count; i++) {
        int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
            return -errno;
        queued->packet.fds[queued->packet.fd_count++] = copy;
    }
    poller_set(channel->poller, UV_READABLE | UV_WRITABLE);
    return 0;
}

void channel_send(struct channel *channel, json_t *message, const int *fds, size_t fd_count)
{
    int r = channel->queue.length ? -EAGAIN : packet_send(channel->socket, message, fds, fd_count);
    if (r == -EAGAIN)
        r = enqueue(channel, message, fds, fd_count);
    if (r < 0)
        give_up(channel);
    json_decref(message);
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    LIST_FOR_EACH(queued, &channel->queue, struct queued, node)
        discard(queued);
    poller_free(channel->poller);
    close(channel->socket);
    free(channel);
}
