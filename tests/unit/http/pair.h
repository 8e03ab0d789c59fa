/* pair.h: a loop and two connected sockets, for tests of what runs on them. */
#pragma once

#include <sys/socket.h>
#include <uv.h>

#include "unit.h"

struct pair {
    uv_loop_t loop;
    int near, far;
};

static inline void pair_open(struct pair *pair)
{
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    assert_int_equal(uv_loop_init(&pair->loop), 0);
    pair->near = fds[0];
    pair->far = fds[1];
}

/* Unix sockets deliver at once, so a few turns are enough for all that can happen. */
static inline void pair_settle(struct pair *pair)
{
    for (int turn = 0; turn < 8; turn++)
        uv_run(&pair->loop, UV_RUN_NOWAIT);
}

/* Fails if anything was left on the loop. */
static inline void pair_close(struct pair *pair)
{
    pair_settle(pair);
    assert_int_equal(uv_loop_close(&pair->loop), 0);
}
