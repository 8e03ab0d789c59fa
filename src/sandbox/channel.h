/* channel.h: packets on an event loop. Loop thread only. */
#pragma once

#include <uv.h>

#include "sandbox/packet.h"

struct channel;

/* Both may free the channel. */
struct channel_events {
    /* May take descriptors out of the packet. */
    void (*on_packet)(struct packet *packet, void *arg);
    /* The peer left, or sent something that is no packet of up to 64 KiB. Nothing follows. */
    void (*on_close)(void *arg);
};

/* Takes the socket and borrows events. */
struct channel *channel_new(uv_loop_t *loop, int socket, const struct channel_events *events,
                            void *arg);
int channel_socket(const struct channel *channel);

/* Takes the reference to message and borrows fds. Sends at once if it can, and otherwise in order
 * later. If too much piles up the channel closes. Never calls back before returning. */
void channel_send(struct channel *channel, json_t *message, const int *fds, size_t fd_count);

/* Accepts NULL. */
void channel_free(struct channel *channel);
