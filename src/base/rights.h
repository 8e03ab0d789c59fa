/* rights.h: descriptors that travel with bytes on a Unix socket. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum { RIGHTS_MAX = 8 };

struct rights {
    int fds[RIGHTS_MAX];
    size_t count;
    bool is_cut; /* more were sent than this process had room for */
};

/* Borrows up to RIGHTS_MAX descriptors. Returns the bytes sent, or a negative errno. */
ssize_t rights_send(int socket, struct slice bytes, const int *fds, size_t fd_count);

/* As recv, but returns a negative errno. The caller owns what *ret holds, which closes on exec. */
ssize_t rights_receive(int socket, char *space, size_t size, int flags, struct rights *ret);

/* Closes those that are not negative. */
void rights_release(struct rights *rights);
#define AUTO_RIGHTS CLEANUP(rights_release)
