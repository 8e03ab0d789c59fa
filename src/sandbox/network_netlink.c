#include "sandbox/network_netlink.h"

#include <sys/socket.h>

/* The kernel fills no datagram beyond 32 KiB. */
union datagram {
    struct nlmsghdr first;
    char bytes[32 * KIB];
};

int netlink_open(uint32_t groups)
{
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = groups};
    int on = 1; /* has the kernel heed the table that a listing names */
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || setsockopt(fd, SOL_NETLINK, NETLINK_GET_STRICT_CHK, &on, sizeof on) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -errno;
    return take_fd(&fd);
}

static void append_aligned(struct buffer *out, struct slice bytes)
{
    buffer_append(out, bytes);
    while (out->length % NLMSG_ALIGNTO)
        buffer_append_byte(out, 0);
}

static int send_request(int socket, const struct netlink_request *request, uint16_t flags)
{
    AUTO_BUFFER struct buffer body = {0};
    append_aligned(&body, request->header);
    for (size_t i = 0; i < ARRAY_LEN(request->attributes); i++) {
        struct slice value = request->attributes[i].value;
        struct rtattr attribute = {(uint16_t)RTA_LENGTH(value.length), request->attributes[i].type};
        if (value.length) {
            append_aligned(&body, BYTES_OF(attribute));
            append_aligned(&body, value);
        }
    }

    struct nlmsghdr head = {
        .nlmsg_len = (uint32_t)NLMSG_LENGTH(body.length),
        .nlmsg_type = request->type,
        .nlmsg_flags = NLM_F_REQUEST | request->flags | flags,
    };
    struct iovec parts[] = {{&head, sizeof head}, {body.data, body.length}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)};
    return sendmsg(socket, &message, 0) < 0 ? -errno : 0;
}

/* Takes the first message from what is left of a datagram. NULL at its end. */
static const struct nlmsghdr *next_message(struct slice *rest)
{
    const struct nlmsghdr *message = (const void *)rest->data;
    if (!NLMSG_OK(message, rest->length))
        return NULL;
    *rest = slice_skip(*rest, NLMSG_ALIGN(message->nlmsg_len));
    return message;
}

static bool is_local_route(const struct nlmsghdr *message)
{
    const struct rtmsg *route = NLMSG_DATA(message);
    return (message->nlmsg_type == RTM_NEWROUTE || message->nlmsg_type == RTM_DELROUTE) &&
           route->rtm_table == RT_TABLE_LOCAL &&
           (route->rtm_family == AF_INET || route->rtm_family == AF_INET6);
}

static struct ip_range destination_of(const struct nlmsghdr *message)
{
    const struct rtmsg *route = NLMSG_DATA(message);
    struct ip_range range = {.family = route->rtm_family, .length = route->rtm_dst_len};
    int left = (int)RTM_PAYLOAD(message);
    for (const struct rtattr *part = RTM_RTA(route); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == RTA_DST)
            memcpy(range.bytes, RTA_DATA(part), MIN(RTA_PAYLOAD(part), sizeof range.bytes));
    return range;
}

/* Reads up to the end of the answer. ranges, which may be NULL, gets any local routes in it. */
static int read_answer(int socket, struct ip_ranges *ranges)
{
    for (;;) {
        union datagram datagram;
        ssize_t length = recv(socket, &datagram, sizeof datagram, 0);
        if (length < 0)
            return -errno;

        struct slice rest = {datagram.bytes, (size_t)length};
        for (const struct nlmsghdr *message; (message = next_message(&rest));) {
            if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
                return *(const int *)NLMSG_DATA(message);
            if (!ranges || !is_local_route(message))
                continue;
            struct ip_range range = destination_of(message);
            if (!ip_ranges_cover(ranges, &range))
                ip_ranges_add(ranges, range);
        }
    }
}

int netlink_change(int socket, const struct netlink_request *request)
{
    int r = send_request(socket, request, NLM_F_ACK);
    return r < 0 ? r : read_answer(socket, NULL);
}

int netlink_list_local(int socket, struct ip_ranges *ranges)
{
    struct rtmsg every_family = {.rtm_table = RT_TABLE_LOCAL};
    struct netlink_request request = {.type = RTM_GETROUTE, .header = BYTES_OF(every_family)};
    int r = send_request(socket, &request, NLM_F_DUMP);
    return r < 0 ? r : read_answer(socket, ranges);
}

bool netlink_local_has_changed(int socket)
{
    for (bool changed = false;;) {
        union datagram datagram;
        ssize_t length = recv(socket, &datagram, sizeof datagram, MSG_DONTWAIT);
        if (length < 0)
            return changed || errno != EAGAIN; /* ENOBUFS means that some news was lost. */

        struct slice rest = {datagram.bytes, (size_t)length};
        for (const struct nlmsghdr *message; (message = next_message(&rest));)
            changed |= is_local_route(message);
    }
}
