#include "sandbox/network_address.h"

#include <arpa/inet.h>
#include <limits.h>

#include "base/text.h"

/* These hide no real machine: RFC 7335 keeps 192.0.0.0/29 for use within a host, and the other is a
 * unique local prefix of our own. */
const struct ip_plan ip_plans[IP_VERSION_COUNT] = {
    [IP_V4] = {"192.0.0.6", "192.0.0.5", "192.0.0.3"},
    [IP_V6] = {"fd6b:616f:6e00::6", "fd6b:616f:6e00::5", "fd6b:616f:6e00::3"},
};

struct ip_range ip_range_of(const char *text)
{
    struct slice digits = slice_of(text);
    struct slice head = slice_split(&digits, '/');
    AUTO_FREE char *address = xstrndup(head.data, head.length);

    struct ip_range range = {.family = strchr(address, ':') ? AF_INET6 : AF_INET};
    int64_t bits = (int64_t)ip_range_bytes(&range).length * CHAR_BIT;
    int64_t length = bits;
    if (inet_pton(range.family, address, range.bytes) != 1 ||
        (digits.length && text_parse_number(digits, &length) < 0) || length > bits)
        return (struct ip_range){.family = AF_UNSPEC};
    range.length = (uint8_t)length;
    return range;
}

struct slice ip_range_bytes(const struct ip_range *range)
{
    size_t size = range->family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    return (struct slice){(const char *)range->bytes, size};
}

static bool covers(const struct ip_range *outer, const struct ip_range *inner)
{
    if (outer->family != inner->family || outer->length > inner->length)
        return false;
    for (int bit = 0; bit < outer->length; bit++) {
        int differences = outer->bytes[bit / CHAR_BIT] ^ inner->bytes[bit / CHAR_BIT];
        if (differences & (0x80 >> bit % CHAR_BIT))
            return false;
    }
    return true;
}

void ip_ranges_add(struct ip_ranges *ranges, struct ip_range range)
{
    ranges->items = xrealloc(ranges->items, ranges->count + 1, sizeof range);
    ranges->items[ranges->count++] = range;
}

bool ip_ranges_have(const struct ip_ranges *ranges, const struct ip_range *range)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (memcmp(&ranges->items[i], range, sizeof *range) == 0)
            return true;
    return false;
}

bool ip_ranges_cover(const struct ip_ranges *ranges, const struct ip_range *range)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (covers(&ranges->items[i], range))
            return true;
    return false;
}

void ip_ranges_release(struct ip_ranges *ranges)
{
    free(ranges->items);
    *ranges = (struct ip_ranges){0};
}
