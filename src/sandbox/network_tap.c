#include "sandbox/network_tap.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "sandbox/network_netlink.h"

enum { PASTA_MTU = 65520 };

#define OWN_NAMESPACE "/proc/thread-self/ns/net"

static int open_device(struct error *err)
{
    int fd = open(TAP_DEVICE, O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    int r = -errno;
    const char *remedy = r == -EACCES ? "let this user open it: `sudo chmod 666 " TAP_DEVICE "`"
                                      : "run `sudo modprobe tun`, or start the server's container "
                                        "with `--device " TAP_DEVICE "`";
    return error_say(err, r, "pasta needs " TAP_DEVICE " (%s); %s", strerror(-r), remedy);
}

static int admit_only_gateway(int device)
{
    AUTO_FREE struct tun_filter *filter = xcalloc(1, sizeof *filter + ETH_ALEN);
    filter->count = 1;
    memcpy(filter->addr, ether_aton(TAP_GATEWAY_MAC), ETH_ALEN);
    return ioctl(device, TUNSETTXFILTER, filter);
}

/* pasta offers a larger window than it can buffer, and drops the excess. A sender that used all of
 * it would stall for seconds at a time. Where /proc/sys is read-only, that is how it stays. */
static void limit_data_in_flight(void)
{
    struct error ignored;
    fs_write_control(AT_FDCWD, "/proc/sys/net/ipv4/tcp_wmem", "4096 16384 262144", &ignored);
}

static int create_inside(int pidfd, struct tap *tap, struct error *err)
{
    struct stat outside, inside;
    if (stat(OWN_NAMESPACE, &outside) < 0 || setns(pidfd, CLONE_NEWNET) < 0)
        return error_set(err, -errno, "enter the sandbox's network namespace");
    tap->namespace = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
    if (tap->namespace < 0 || fstat(tap->namespace, &inside) < 0)
        return error_set(err, -errno, "open the sandbox's network namespace");
    if (inside.st_ino == outside.st_ino)
        return error_say(err, -EINVAL, "the sandbox has no network namespace of its own");

    limit_data_in_flight();
    tap->netlink = netlink_open(0);
    if (tap->netlink < 0)
        return error_set(err, tap->netlink, "open a netlink socket");
    AUTO_CLOSE int device = open_device(err);
    if (device < 0)
        return device;

    struct ifreq interface = {.ifr_name = NETWORK_INTERFACE, .ifr_flags = IFF_TAP | IFF_NO_PI};
    if (ioctl(device, TUNSETIFF, &interface) < 0 || admit_only_gateway(device) < 0 ||
        ioctl(device, TUNSETPERSIST, 1) < 0)
        return error_set(err, -errno, "make the sandbox's interface");
    tap->index = (int)if_nametoindex(NETWORK_INTERFACE);
    return 0;
}

struct visit {
    int pidfd;
    struct tap tap;
    struct error *err;
    int result;
};

static void *pay_visit(void *arg)
{
    struct visit *visit = arg;
    visit->result = create_inside(visit->pidfd, &visit->tap, visit->err);
    return NULL;
}

/* Without root there is no way back to the host's network, so a thread goes in and ends there. */
int tap_create(int pidfd, struct tap *ret, struct error *err)
{
    struct visit visit = {.pidfd = pidfd, .err = err};
    pthread_t thread;
    int r = -pthread_create(&thread, NULL, pay_visit, &visit);
    if (r < 0)
        return error_set(err, r, "start a thread");
    pthread_join(thread, NULL);
    if (visit.result == 0)
        *ret = visit.tap;
    return visit.result;
}

static int set_link_up(const struct tap *tap)
{
    struct ifinfomsg link = {.ifi_index = tap->index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    uint32_t mtu = PASTA_MTU;
    struct netlink_request request = {RTM_NEWLINK, 0, BYTES_OF(link), {{IFLA_MTU, BYTES_OF(mtu)}}};
    return netlink_change(tap->netlink, &request);
}

static int add_address(const struct tap *tap, const struct ip_plan *plan)
{
    struct ip_range own = ip_range_of(plan->address);
    struct ifaddrmsg address = {
        .ifa_family = own.family,
        .ifa_prefixlen = own.length,
        .ifa_flags = IFA_F_NODAD,
        .ifa_index = (uint32_t)tap->index,
    };
    struct netlink_request request = {
        RTM_NEWADDR, NLM_F_CREATE, BYTES_OF(address), {{IFA_LOCAL, ip_range_bytes(&own)}}};
    return netlink_change(tap->netlink, &request);
}

static int add_neighbour(const struct tap *tap, const struct ip_range *gateway)
{
    struct ndmsg neighbour = {
        .ndm_family = gateway->family,
        .ndm_ifindex = tap->index,
        .ndm_state = NUD_PERMANENT,
    };
    struct ether_addr mac = *ether_aton(TAP_GATEWAY_MAC);
    struct netlink_request request = {
        RTM_NEWNEIGH,
        NLM_F_CREATE,
        BYTES_OF(neighbour),
        {{NDA_DST, ip_range_bytes(gateway)}, {NDA_LLADDR, BYTES_OF(mac)}},
    };
    return netlink_change(tap->netlink, &request);
}

struct route {
    uint8_t type;
    struct ip_range to;
    struct slice gateway; /* empty for an address on the link */
    uint32_t metric;
};

/* change is RTM_NEWROUTE or RTM_DELROUTE. */
static int change_route(const struct tap *tap, uint16_t change, const struct route *route)
{
    struct rtmsg header = {
        .rtm_family = route->to.family,
        .rtm_dst_len = route->to.length,
        .rtm_table = RT_TABLE_MAIN,
        .rtm_protocol = RTPROT_STATIC,
        .rtm_type = route->type,
        .rtm_flags = route->gateway.length ? RTNH_F_ONLINK : 0,
    };
    struct netlink_request request = {
        change,
        change == RTM_NEWROUTE ? NLM_F_CREATE : 0,
        BYTES_OF(header),
        {
            {RTA_DST, ip_range_bytes(&route->to)},
            {RTA_GATEWAY, route->gateway},
            {RTA_PRIORITY, BYTES_OF(route->metric)},
            {RTA_OIF, route->type == RTN_UNICAST ? BYTES_OF(tap->index) : SLICE("")},
        },
    };
    return netlink_change(tap->netlink, &request);
}

static int follow_plan(const struct tap *tap, const struct ip_plan *plan)
{
    struct ip_range gateway = ip_range_of(plan->gateway);
    struct route everywhere = {
        RTN_UNICAST, {.family = gateway.family}, ip_range_bytes(&gateway), 1};
    int r = add_address(tap, plan);
    if (r == 0)
        r = add_neighbour(tap, &gateway);
    return r < 0 ? r : change_route(tap, RTM_NEWROUTE, &everywhere);
}

int tap_bring_up(const struct tap *tap, struct error *err)
{
    int r = set_link_up(tap);
    if (r == 0)
        r = follow_plan(tap, &ip_plans[IP_V4]);
    if (r == 0 && tap->has_ipv6)
        r = follow_plan(tap, &ip_plans[IP_V6]);
    return r < 0 ? error_set(err, r, "configure the sandbox's interface") : 0;
}

/* For IPv6, a bound socket would go on from the prohibition to the default route. A second route
 * leads it onto the link instead, where nobody answers. */
static int change_prohibition(const struct tap *tap, uint16_t change, struct ip_range range)
{
    if (range.family == AF_INET6 && !tap->has_ipv6)
        return 0;
    int r = change_route(tap, change, &(struct route){RTN_PROHIBIT, range, .metric = 1});
    if (r == 0 && range.family == AF_INET6)
        r = change_route(tap, change, &(struct route){RTN_UNICAST, range, .metric = 2});
    return r;
}

static int change_all_but(const struct tap *tap, uint16_t change, const struct ip_ranges *ranges,
                          const struct ip_ranges *exceptions)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < ranges->count; i++)
        if (!ip_ranges_have(exceptions, &ranges->items[i]))
            r = change_prohibition(tap, change, ranges->items[i]);
    return r;
}

int tap_prohibit(struct tap *tap, struct ip_ranges *ranges, struct error *err)
{
    int r = change_all_but(tap, RTM_NEWROUTE, ranges, &tap->prohibited);
    if (r == 0)
        r = change_all_but(tap, RTM_DELROUTE, &tap->prohibited, ranges);
    if (r < 0)
        return error_set(err, r, "keep the sandbox from the host's addresses");
    ip_ranges_release(&tap->prohibited);
    tap->prohibited = *ranges;
    *ranges = (struct ip_ranges){0};
    return 0;
}
