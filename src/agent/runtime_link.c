#include "agent/runtime_link.h"

#include <sys/socket.h>

#include "base/rights.h"

enum {
    READ_SIZE = 1024,
    LONGEST_LINE = RUNTIME_LINK_READS_IN_A_LINE * READ_SIZE,
    SEND_TIMEOUT_S = 5,
};

int runtime_link_open(struct runtime_link *link, int *ret_theirs, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, -errno, "make the runtime's control socket");
    link->socket = ends[0];
    setsockopt(link->socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    setsockopt(link->socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){SEND_TIMEOUT_S},
               sizeof(struct timeval));
    *ret_theirs = ends[1];
    return 0;
}

int runtime_link_send(struct runtime_link *link, json_t *message, const int *fds, size_t fd_count)
{
    AUTO_BUFFER struct buffer line = {0};
    json_append(&line, message);
    buffer_append_byte(&line, '\n');
    json_decref(message);

    ssize_t sent = rights_send(link->socket, buffer_slice(&line), fds, fd_count);
    return sent == (ssize_t)line.length ? 0 : -EPIPE;
}

/* The kernel never joins the bytes of two senders in one read. */
static ssize_t receive_with_sender(int socket, struct buffer *out, pid_t *ret_sender)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct ucred))];
    } control;
    struct iovec vector = {buffer_reserve(out, READ_SIZE), READ_SIZE};
    struct msghdr header = {
        .msg_iov = &vector,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t got = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got;

    struct ucred sender = {0};
    if (CMSG_FIRSTHDR(&header) && control.header.cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(&control.header), sizeof sender);
    *ret_sender = sender.pid;
    out->length += (size_t)got;
    return got;
}

bool runtime_link_receive(struct runtime_link *link,
                          bool (*take)(const json_t *message, pid_t sender, void *arg), void *arg)
{
    struct buffer *input = &link->input;
    pid_t sender = 0;
    ssize_t got = receive_with_sender(link->socket, input, &sender);
    if (got < 0 && errno == EAGAIN)
        return false;
    if (got <= 0 || input->length > LONGEST_LINE) {
        close_fd(&link->socket);
        return false;
    }

    bool wants_more = true;
    for (char *end; wants_more && (end = memchr(input->data, '\n', input->length));) {
        struct slice line = {input->data, (size_t)(end - input->data)};
        AUTO_JSON json_t *message = NULL;
        struct error err;
        if (json_parse(line, &message, &err) == 0)
            wants_more = take(message, sender, arg);
        buffer_consume(input, line.length + 1);
    }
    return wants_more;
}
