/* Each proxy appends its own peer to a list that the client began. So the list is read from its
 * end, and believed only as far as trusted proxies have written it. */
#include "router/sender.h"

#include "base/ip.h"

struct proxies {
    bool has_unix; /* whoever reaches a listener that is a Unix socket */
    size_t count;
    struct ip_network networks[];
};

/* Gives the items of a list that may span several headers, last first. */
struct hops {
    const struct http_request *request;
    struct slice name;
    size_t headers_left;
    struct slice line; /* what is left of the current header */
};

struct proxies *proxies_new(const json_t *setting)
{
    if (json_array_size(setting) == 0)
        return NULL;
    struct proxies *proxies =
        xcalloc(1, sizeof *proxies + json_array_size(setting) * sizeof *proxies->networks);
    size_t i;
    const json_t *item;
    json_array_foreach(setting, i, item) {
        struct slice text = slice_of(json_text_at(item, "", ""));
        if (slice_equal(text, SLICE("unix")))
            proxies->has_unix = true;
        else if (ip_network_parse(text, &proxies->networks[proxies->count]) == 0)
            proxies->count++;
    }
    return proxies;
}

static bool is_trusted(const struct proxies *proxies, struct slice text)
{
    struct in6_addr address;
    if (ip_parse(text, &address) < 0)
        return text.length == 0 && proxies->has_unix;
    for (size_t i = 0; i < proxies->count; i++)
        if (ip_network_holds(&proxies->networks[i], &address))
            return true;
    return false;
}

static struct hops hops_of(const struct http_request *request, struct slice name)
{
    return (struct hops){request, name, request->header_count};
}

/* data is NULL past the first. Quotes hide no comma: a client could leave one open. */
static struct slice previous_hop(struct hops *hops)
{
    while (hops->line.length == 0) {
        if (hops->headers_left == 0)
            return (struct slice){0};
        const struct http_header *header = &hops->request->headers[--hops->headers_left];
        if (slice_equal(header->name, hops->name))
            hops->line = header->value;
    }
    struct slice line = hops->line;
    const char *comma = memrchr(line.data, ',', line.length);
    hops->line.length = comma ? (size_t)(comma - line.data) : 0;
    return slice_trim(slice_skip(line, comma ? hops->line.length + 1 : 0));
}

static struct slice last_hop(const struct http_request *request, struct slice name)
{
    struct hops hops = hops_of(request, name);
    return previous_hop(&hops);
}

/* One parameter of an element of Forwarded, without its quotes. */
static struct slice parameter_of(struct slice element, struct slice name)
{
    while (element.length) {
        struct slice value = slice_trim(slice_split(&element, ';'));
        if (!slice_equal_nocase(slice_split(&value, '='), name))
            continue;
        bool quoted = value.length >= 2 && value.data[0] == '"';
        return quoted ? (struct slice){value.data + 1, value.length - 2} : value;
    }
    return (struct slice){0};
}

/* Leaves the sender as it is unless node is an address, perhaps in brackets or with a port. */
static bool take_address(struct sender *sender, struct slice node)
{
    struct in6_addr ignored;
    struct slice address = node;
    if (slice_starts_with(node, SLICE("["))) {
        node = slice_skip(node, 1);
        address = slice_split(&node, ']');
    } else if (ip_parse(node, &ignored) < 0) {
        address = slice_split(&node, ':');
    }
    if (ip_parse(address, &ignored) < 0)
        return false;
    sender->address = address;
    return true;
}

static void take_place(struct sender *sender, struct slice scheme, struct slice host)
{
    if (scheme.length)
        sender->secure =
            slice_equal_nocase(scheme, SLICE("https")) || slice_equal_nocase(scheme, SLICE("wss"));
    if (host.length && http_is_host(host))
        sender->host = host;
}

static void follow_forwarded(const struct proxies *proxies, const struct http_request *request,
                             struct sender *sender)
{
    struct hops hops = hops_of(request, SLICE("forwarded"));
    struct slice element;
    do {
        element = previous_hop(&hops);
        take_place(sender, parameter_of(element, SLICE("proto")),
                   parameter_of(element, SLICE("host")));
    } while (take_address(sender, parameter_of(element, SLICE("for"))) &&
             is_trusted(proxies, sender->address));
}

static void follow_x_forwarded_for(const struct proxies *proxies,
                                   const struct http_request *request, struct sender *sender)
{
    struct hops hops = hops_of(request, SLICE("x-forwarded-for"));
    while (take_address(sender, previous_hop(&hops)))
        if (!is_trusted(proxies, sender->address))
            return;
}

struct sender sender_of(const struct proxies *proxies, const struct http_request *request)
{
    struct sender sender = {request->peer, request->host, request->secure};
    if (!proxies || !is_trusted(proxies, request->peer))
        return sender;

    /* A proxy passes on unread whichever convention it does not write, so they are never mixed.
     * Nearly all write X-Forwarded-For. */
    sender.is_proxied = true;
    if (!http_request_header(request, SLICE("x-forwarded-for")).data &&
        http_request_header(request, SLICE("forwarded")).data) {
        follow_forwarded(proxies, request, &sender);
        return sender;
    }
    follow_x_forwarded_for(proxies, request, &sender);
    take_place(&sender, last_hop(request, SLICE("x-forwarded-proto")),
               last_hop(request, SLICE("x-forwarded-host")));
    return sender;
}
