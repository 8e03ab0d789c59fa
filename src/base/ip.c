#include "base/ip.h"

#include <arpa/inet.h>
#include <errno.h>

#include "base/text.h"

enum { V4_BITS = 32, V6_BITS = 128 };

int ip_parse(struct slice text, struct in6_addr *ret)
{
    char written[INET6_ADDRSTRLEN] = {0};
    if (text.length == 0 || text.length >= sizeof written || memchr(text.data, 0, text.length))
        return -EINVAL;
    memcpy(written, text.data, text.length);

    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    if (inet_pton(AF_INET, written, &address.s6_addr[12]) != 1 &&
        inet_pton(AF_INET6, written, &address) != 1)
        return -EINVAL;
    *ret = address;
    return 0;
}

int ip_network_parse(struct slice text, struct ip_network *ret)
{
    struct slice digits = text;
    struct slice written = slice_split(&digits, '/');
    struct in6_addr address;
    if (ip_parse(written, &address) < 0)
        return -EINVAL;

    int width = memchr(written.data, ':', written.length) ? V6_BITS : V4_BITS;
    int64_t bits = width;
    if (written.length < text.length && (text_parse_number(digits, &bits) < 0 || bits > width))
        return -EINVAL;
    *ret = (struct ip_network){address, V6_BITS - width + (int)bits};
    return 0;
}

bool ip_network_holds(const struct ip_network *network, const struct in6_addr *address)
{
    const uint8_t *ours = network->address.s6_addr, *theirs = address->s6_addr;
    size_t whole = (size_t)network->prefix_bits / 8;
    int odd_bits = network->prefix_bits % 8;
    return memcmp(ours, theirs, whole) == 0 &&
           (odd_bits == 0 || (ours[whole] ^ theirs[whole]) >> (8 - odd_bits) == 0);
}
