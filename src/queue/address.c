#include "queue/address.h"

#include "base/alloc.h"

static const char *const prefixes[] = {
    [ADDRESS_CALLS] = ADDRESS_CALLS_PREFIX,
    [ADDRESS_LANE] = ADDRESS_LANE_PREFIX,
    [ADDRESS_TOPIC] = "topic/",
    [ADDRESS_LOG] = "log/",
};

struct address address_parse(const char *text)
{
    struct slice rest = slice_of(text);
    struct address address = {0};
    for (size_t kind = 0; kind < ARRAY_LEN(prefixes); kind++)
        if (slice_starts_with(rest, slice_of(prefixes[kind])))
            address.kind = (enum address_kind)kind;

    slice_split(&rest, '/');
    address.namespace = slice_split(&rest, '/');
    address.name = slice_split(&rest, '/');
    address.uid = slice_split(&rest, '/');
    address.lane = rest;
    return address;
}

char *address_of_calls(const char *namespace, const char *target)
{
    return xasprintf("%s%s/%s", prefixes[ADDRESS_CALLS], namespace, target);
}

char *address_of_lane(const char *namespace, const char *trigger, const char *uid, const char *lane)
{
    return xasprintf("%s%s/%s/%s/%s", prefixes[ADDRESS_LANE], namespace, trigger, uid, lane);
}

char *address_of_topic(const char *namespace, const char *topic)
{
    return xasprintf("%s%s/%s", prefixes[ADDRESS_TOPIC], namespace, topic);
}

char *address_of_log(const char *namespace, const char *trigger, const char *uid)
{
    return xasprintf("%s%s/%s/%s", prefixes[ADDRESS_LOG], namespace, trigger, uid);
}
