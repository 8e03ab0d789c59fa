/* packet.h: a JSON message and some descriptors, as one datagram on a Unix socket pair. */
#pragma once

#include <sys/socket.h>

#include "base/json.h"
#include "base/rights.h"

enum { PACKET_MAX_FDS = RIGHTS_MAX };

struct packet {
    json_t *message;
    int fds[PACKET_MAX_FDS];
    size_t fd_count;
    bool is_cut; /* the receiver was out of descriptors, so the last ones are lost */
};

/* Both ends block, and close on exec. */
int packet_pair(int *ret_one, int *ret_other, struct error *err);

/* For two ends that share only a folder. The listener does not block, and the connection does. */
int packet_listen(const char *path, int *ret_fd, struct error *err);
int packet_connect(const char *path, int *ret_fd, struct error *err);

/* Borrows message and fds, of which there may be one fewer than PACKET_MAX_FDS. Returns 0 or a
 * negative errno: -EAGAIN if a non-blocking socket is full. */
int packet_send(int socket, const json_t *message, const int *fds, size_t fd_count);

/* Returns 0, -EAGAIN, -EPIPE once the peer has gone, or -EBADMSG for anything that is not a JSON
 * object of up to limit bytes. The caller releases *ret. */
int packet_receive(int socket, size_t limit, struct packet *ret);

/* Moves a descriptor out of the packet. -1 if there is none at that index. */
int packet_take_fd(struct packet *packet, size_t index);

void packet_release(struct packet *packet);
#define AUTO_PACKET CLEANUP(packet_release)
