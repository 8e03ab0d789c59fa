#include "triggers/nats/spent.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"

/* The server writes about ten times a second. */
enum { RECENT_MS = 5 * SECOND_MS, MOST_REMEMBERED = 65536 };

/* From every connection that was lost. As in spent.recent, each value is when it was added. */
static struct map in_doubt;

/* The time tells a message from that of an earlier stream with the same name. */
static char *key_of(const struct spent *spent, const struct jetstream_place *place)
{
    return xasprintf("%s %" PRId64 " %" PRId64, spent->consumer, place->sequence, place->stored_ms);
}

static void trim(struct map *map, int64_t earliest_ms)
{
    MAP_FOR_EACH(entry, map) {
        const int64_t *added_ms = entry->value;
        if (map_size(map) <= MOST_REMEMBERED && *added_ms >= earliest_ms)
            break;
        free(map_remove(map, slice_of(entry->key)));
    }
}

void spent_add(struct spent *spent, const struct jetstream_place *place)
{
    AUTO_FREE char *key = key_of(spent, place);
    int64_t now_ms = clock_now_ms();
    int64_t *added_ms = xmalloc(sizeof *added_ms);
    *added_ms = now_ms;
    free(map_put(&spent->recent, slice_of(key), added_ms));
    trim(&spent->recent, now_ms - RECENT_MS);
}

bool spent_earlier(const struct spent *spent, const struct jetstream_place *place)
{
    if (!map_size(&in_doubt))
        return false;
    AUTO_FREE char *key = key_of(spent, place);
    return map_get(&in_doubt, slice_of(key));
}

void spent_release(struct spent *spent, bool was_lost)
{
    MAP_FOR_EACH(entry, &spent->recent)
        free(was_lost ? map_put(&in_doubt, slice_of(entry->key), entry->value) : entry->value);
    map_release(&spent->recent);
    trim(&in_doubt, 0);
}
