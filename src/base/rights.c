#include "base/rights.h"

#include <sys/socket.h>

#include "base/alloc.h"

union enclosure {
    struct cmsghdr header;
    char space[CMSG_SPACE(RIGHTS_MAX * sizeof(int))];
};

ssize_t rights_send(int socket, struct slice bytes, const int *fds, size_t fd_count)
{
    union enclosure enclosure = {0};
    struct iovec vector = {(void *)bytes.data, bytes.length};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
    if (fd_count) {
        message.msg_control = &enclosure;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
        enclosure.header.cmsg_level = SOL_SOCKET;
        enclosure.header.cmsg_type = SCM_RIGHTS;
        enclosure.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(CMSG_DATA(&enclosure.header), fds, fd_count * sizeof(int));
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
    return sent < 0 ? -errno : sent;
}

ssize_t rights_receive(int socket, char *space, size_t size, int flags, struct rights *ret)
{
    union enclosure enclosure;
    struct iovec vector = {space, size};
    struct msghdr message = {
        .msg_iov = &vector,
        .msg_iovlen = 1,
        .msg_control = &enclosure,
        .msg_controllen = sizeof enclosure,
    };
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
    if (got < 0)
        return -errno;

    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    ret->count = 0;
    ret->is_cut = message.msg_flags & MSG_CTRUNC;
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        ret->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(ret->fds, CMSG_DATA(header), ret->count * sizeof(int));
    }
    return got;
}

void rights_release(struct rights *rights)
{
    for (size_t i = 0; i < rights->count; i++)
        close_fd(&rights->fds[i]);
    rights->count = 0;
}
