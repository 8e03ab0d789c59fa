#include "sandbox/network_uplink.h"

#include <poll.h>

#include "base/text.h"
#include "sandbox/network_netlink.h"
#include "sandbox/network_pasta.h"
#include "sandbox/network_resolver.h"
#include "sandbox/network_tap.h"
#include "sandbox/packet.h"

/* What these name depends on where one stands, so from a sandbox they never name the host's. */
static const char *const relative_ranges[] = {
    "0.0.0.0/8", "127.0.0.0/8",   "224.0.0.0/4", "255.255.255.255",
    "::/127",    "::ffff:0:0/96", "fe80::/10",   "ff00::/8",
};

/* Clouds hand out their machines' credentials here. */
#define IPV4_LINK_LOCAL "169.254.0.0/16"

enum watched { WATCH_LINE, WATCH_SANDBOX, WATCH_OUTPUT, WATCH_READY, WATCH_NEWS, WATCH_COUNT };

/* What this holds lasts as long as the process. */
struct uplink {
    bool is_private, is_ready;
    int host; /* a netlink socket outside the sandbox */
    struct tap tap;
    struct pasta pasta;
    struct pollfd watched[WATCH_COUNT];
};

static int list_unreachable(const struct uplink *uplink, struct ip_ranges *ranges,
                            struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(relative_ranges); i++)
        ip_ranges_add(ranges, ip_range_of(relative_ranges[i]));
    if (!uplink->is_private)
        return 0;
    ip_ranges_add(ranges, ip_range_of(IPV4_LINK_LOCAL));
    int r = netlink_list_local(uplink->host, ranges);
    return r < 0 ? error_set(err, r, "list the host's addresses") : 0;
}

static int update_prohibitions(struct uplink *uplink, struct error *err)
{
    AUTO_RANGES struct ip_ranges ranges = {0};
    int r = list_unreachable(uplink, &ranges, err);
    return r < 0 ? r : tap_prohibit(&uplink->tap, &ranges, err);
}

static int start_pasta(struct uplink *uplink, struct error *err)
{
    AUTO_FREE char *ipv6_interface = pasta_find_ipv6_interface();
    uplink->tap.has_ipv6 = ipv6_interface != NULL;
    struct pasta_plan plan = {
        .namespace = uplink->tap.namespace,
        .reaches_host = !uplink->is_private,
        .ipv6_interface = ipv6_interface,
    };

    AUTO_RANGES struct ip_ranges unreachable = {0};
    int r = list_unreachable(uplink, &unreachable, err);
    if (r == 0)
        r = resolver_install(UPLINK_SANDBOX_FD, &unreachable, uplink->tap.has_ipv6,
                             plan.forwards_dns, err);
    return r < 0 ? r : pasta_start(&plan, &uplink->pasta, err);
}

static void watch(struct uplink *uplink, enum watched what, int fd)
{
    uplink->watched[what] = (struct pollfd){.fd = fd, .events = POLLIN};
}

static int start(struct uplink *uplink, struct error *err)
{
    uplink->host = netlink_open(0);
    int news = netlink_open(uplink->is_private ? RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE : 0);
    if (uplink->host < 0 || news < 0)
        return error_set(err, MIN(uplink->host, news), "open a netlink socket");

    int r = tap_create(UPLINK_SANDBOX_FD, &uplink->tap, err);
    if (r == 0)
        r = start_pasta(uplink, err);
    if (r < 0)
        return r;
    watch(uplink, WATCH_LINE, UPLINK_LINE_FD);
    watch(uplink, WATCH_SANDBOX, UPLINK_SANDBOX_FD);
    watch(uplink, WATCH_OUTPUT, uplink->pasta.output);
    watch(uplink, WATCH_READY, uplink->pasta.ready);
    watch(uplink, WATCH_NEWS, news);
    return 0;
}

static void say(json_t *message)
{
    packet_send(UPLINK_LINE_FD, message, NULL, 0);
    json_decref(message);
}

static int on_pasta_ready(struct uplink *uplink, struct error *err)
{
    bool has_spoken = uplink->watched[WATCH_READY].revents & POLLIN;
    watch(uplink, WATCH_READY, -1);
    if (!has_spoken)
        return 0; /* It has died, and its output will say why. */

    int r = tap_bring_up(&uplink->tap, err);
    if (r == 0)
        r = update_prohibitions(uplink, err);
    if (r < 0)
        return r;
    uplink->is_ready = true;
    uplink->pasta.last_words.length = 0; /* Its warnings so far have done no harm. */
    say(json_pack("{ss sI}", "type", "ready", "memory", (json_int_t)pasta_memory(&uplink->pasta)));
    return 0;
}

/* Returns 0 once the sandbox has ended, or nobody wants it any more. */
static int attend(struct uplink *uplink, struct error *err)
{
    const struct pollfd *watched = uplink->watched;
    for (int r = 0;;) {
        if (poll(uplink->watched, WATCH_COUNT, -1) < 0)
            r = errno == EINTR ? 0 : error_set(err, -errno, "wait for pasta");
        else if (watched[WATCH_LINE].revents || watched[WATCH_SANDBOX].revents)
            return 0;
        else if (watched[WATCH_NEWS].revents && netlink_local_has_changed(watched[WATCH_NEWS].fd))
            r = uplink->is_ready ? update_prohibitions(uplink, err) : 0;
        else if (watched[WATCH_OUTPUT].revents)
            r = pasta_read_output(&uplink->pasta, err);
        else if (watched[WATCH_READY].revents)
            r = on_pasta_ready(uplink, err);
        if (r < 0)
            return r;
    }
}

int uplink_run(const char *mode)
{
    close_range(UPLINK_SANDBOX_FD + 1, ~0U, 0);
    struct uplink uplink = {.is_private = !text_equal(mode, "own")};
    struct error err;
    int r = start(&uplink, &err);
    if (r == 0)
        r = attend(&uplink, &err);
    if (r < 0)
        say(json_pack("{ss so}", "type", "failed", "message", json_text(slice_of(err.message))));
    else
        say(json_pack("{ss}", "type", "ended"));
    return r < 0;
}
