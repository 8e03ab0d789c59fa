#include "triggers/mqtt/filter.h"

#include <mosquitto.h>

#include "base/alloc.h"
#include "base/slice.h"

static bool matches(const char *filter, const char *topic)
{
    bool result = false;
    mosquitto_topic_matches_sub(filter, topic, &result);
    return result;
}

static const char *without_group(const char *filter)
{
    struct slice rest = slice_of(filter);
    if (slice_starts_with(rest, SLICE("$share/"))) {
        slice_split(&rest, '/');
        slice_split(&rest, '/');
    }
    return rest.data;
}

bool filter_takes(const char *filter, const char *topic)
{
    static const char *const prefixes[] = {"$queue/", "$exclusive/"}; /* EMQX's */
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (slice_starts_with(slice_of(filter), slice_of(prefixes[i])) &&
            matches(filter + strlen(prefixes[i]), topic))
            return true;
    return matches(without_group(filter), topic);
}

bool filter_rules_out(const char *filter, const char *topic)
{
    /* A broker may mean anything by a $. To EMQX 6, $queue/NAME is a queue of any topics. */
    const char *own = without_group(filter);
    if (own[0] == '$' || matches(own, topic))
        return false;

    /* RabbitMQ hands out a topic with slashes for its dots. */
    AUTO_FREE char *slashed = xstrdup(own);
    for (char *dot = slashed; (dot = strchr(dot, '.'));)
        *dot = '/';
    return !matches(slashed, topic);
}
