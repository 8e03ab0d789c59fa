#include "sandbox/packet.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/fs.h"
#include "base/text.h"

/* A longer message goes in a memory file, as the last descriptor of a datagram that holds only
 * the marker. */
enum { LARGEST_DATAGRAM = 16 * 1024 };
#define SPILL_MARKER SLICE("@")

int packet_pair(int *ret_one, int *ret_other, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, -errno, "make a socket pair");
    *ret_one = ends[0];
    *ret_other = ends[1];
    return 0;
}

static int name_socket(const char *path, struct sockaddr_un *ret, struct error *err)
{
    if (strlen(path) >= sizeof ret->sun_path)
        return error_set(err, -ENAMETOOLONG, "use %s as a socket", path);
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    text_copy(ret->sun_path, sizeof ret->sun_path, path);
    return 0;
}

int packet_listen(const char *path, int *ret_fd, struct error *err)
{
    struct sockaddr_un address;
    int r = name_socket(path, &address, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0)
        return error_set(err, -errno, "listen on %s", path);
    *ret_fd = take_fd(&fd);
    return 0;
}

int packet_connect(const char *path, int *ret_fd, struct error *err)
{
    struct sockaddr_un address;
    int r = name_socket(path, &address, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_set(err, -errno, "connect to %s", path);
    *ret_fd = take_fd(&fd);
    return 0;
}

static ssize_t send_spilled(int socket, struct slice text, const int *fds, size_t fd_count)
{
    AUTO_CLOSE int file = memfd_create("packet", MFD_CLOEXEC);
    int r = file < 0 ? -errno : fs_write_all(file, text);
    if (r < 0)
        return r;

    int all[PACKET_MAX_FDS];
    for (size_t i = 0; i < fd_count; i++)
        all[i] = fds[i];
    all[fd_count] = file;
    return rights_send(socket, SPILL_MARKER, all, fd_count + 1);
}

int packet_send(int socket, const json_t *message, const int *fds, size_t fd_count)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, message);
    ssize_t sent = text.length <= LARGEST_DATAGRAM
                       ? rights_send(socket, buffer_slice(&text), fds, fd_count)
                       : send_spilled(socket, buffer_slice(&text), fds, fd_count);
    return sent < 0 ? (int)sent : 0;
}

static int read_spilled(struct packet *packet, size_t limit, struct buffer *out)
{
    if (packet->fd_count == 0 || packet->is_cut)
        return -EBADMSG;
    AUTO_CLOSE int file = packet->fds[--packet->fd_count];

    /* Only a memory file has seals, and reading one cannot block. */
    struct error err;
    if (fcntl(file, F_GET_SEALS) < 0 || lseek(file, 0, SEEK_SET) < 0 ||
        fs_read_all(file, limit, out, &err) < 0)
        return -EBADMSG;
    return 0;
}

int packet_receive(int socket, size_t limit, struct packet *ret)
{
    char datagram[LARGEST_DATAGRAM];
    struct rights rights;
    /* A peer that left with input unread shows as one reset, ahead of what it had sent. */
    ssize_t got;
    do
        got = rights_receive(socket, datagram, sizeof datagram, MSG_TRUNC, &rights);
    while (got == -ECONNRESET);
    if (got < 0)
        return got == -EAGAIN ? -EAGAIN : -EPIPE;

    AUTO_PACKET struct packet packet = {.fd_count = rights.count, .is_cut = rights.is_cut};
    memcpy(packet.fds, rights.fds, rights.count * sizeof *rights.fds);
    if (got == 0)
        return -EPIPE;
    if (got > LARGEST_DATAGRAM)
        return -EBADMSG;

    AUTO_BUFFER struct buffer spilled = {0};
    struct slice text = {datagram, (size_t)got};
    if (slice_equal(text, SPILL_MARKER)) {
        if (read_spilled(&packet, limit, &spilled) < 0)
            return -EBADMSG;
        text = buffer_slice(&spilled);
    }
    struct error err;
    if (json_parse(text, &packet.message, &err) < 0 || !json_is_object(packet.message))
        return -EBADMSG;

    *ret = packet;
    packet = (struct packet){0};
    return 0;
}

int packet_take_fd(struct packet *packet, size_t index)
{
    return index < packet->fd_count ? take_fd(&packet->fds[index]) : -1;
}

void packet_release(struct packet *packet)
{
    json_decref(packet->message);
    for (size_t i = 0; i < packet->fd_count; i++)
        close_fd(&packet->fds[i]);
    *packet = (struct packet){0};
}
