#include "native/tunnel.h"

#include <poll.h>
#include <sys/socket.h>

/* One direction. Each waits by itself, since a peer may not read until it has written. */
struct flow {
    struct wire *from, *to;
    bool has_ended;
};

static short wanted_of_source(const struct flow *flow)
{
    return flow->has_ended || flow->from->unread.length ? 0 : POLLIN;
}

static short wanted_of_sink(const struct flow *flow)
{
    return flow->from->unread.length ? POLLOUT : 0;
}

static void receive(struct flow *flow)
{
    struct wire *from = flow->from;
    ssize_t got = recv(from->fd, from->space, sizeof from->space, MSG_DONTWAIT);
    if (got > 0) {
        from->unread = (struct slice){from->space, (size_t)got};
    } else if (got == 0 || errno != EAGAIN) {
        flow->has_ended = true;
        shutdown(flow->to->fd, SHUT_WR);
    }
}

static void advance(struct flow *flow, short source_events)
{
    struct slice *unread = &flow->from->unread;
    if (wanted_of_source(flow) && source_events & ~POLLOUT)
        receive(flow);
    if (!unread->length)
        return;
    ssize_t sent = send(flow->to->fd, unread->data, unread->length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        *unread = slice_skip(*unread, (size_t)sent);
    else if (errno != EAGAIN)
        unread->length = 0; /* Its last words may be there all the same. */
}

void tunnel_carry(struct wire *router, struct wire *program)
{
    struct flow in = {router, program}, out = {program, router};
    while (!out.has_ended) {
        short of_program = (short)(wanted_of_source(&out) | wanted_of_sink(&in));
        struct pollfd polls[] = {
            {router->fd, (short)(wanted_of_source(&in) | wanted_of_sink(&out))},
            {of_program ? program->fd : -1, of_program}, /* or its hang-up would make us spin */
        };
        if (poll(polls, ARRAY_LEN(polls), -1) < 0)
            continue;
        advance(&in, polls[0].revents);
        advance(&out, polls[1].revents);
        if (polls[0].revents & (POLLHUP | POLLERR))
            return;
    }
}
