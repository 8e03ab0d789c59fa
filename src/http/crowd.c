#include "http/crowd.h"

#include "base/clock.h"
#include "base/log.h"

static void set_weight(struct crowd_member *member, size_t weight)
{
    struct crowd *crowd = member->crowd;
    crowd->weight -= member->weight;
    member->weight = weight > CROWD_LIGHT ? weight : 0;
    crowd->weight += member->weight;
    if (!member->weight)
        list_remove(&member->heavy);
    else if (!member->heavy.owner)
        list_append(&crowd->heavy, &member->heavy);
}

void crowd_leave(struct crowd_member *member)
{
    if (!member->crowd)
        return;
    set_weight(member, 0);
    list_remove(&member->waiting);
    member->crowd->count--;
    member->crowd = NULL;
}

static void evict(struct crowd *crowd, struct crowd_member *member, const char *setting)
{
    if (clock_now_ms() >= crowd->quiet_until_ms) {
        log_warning("closing the idlest or slowest clients, to stay within %s", setting);
        crowd->quiet_until_ms = clock_now_ms() + MINUTE_MS;
    }
    crowd_leave(member);
    member->manner->evict(member);
}

static bool is_full(const struct crowd *crowd)
{
    return crowd->most && crowd->count >= crowd->most;
}

bool crowd_can_grow(const struct crowd *crowd)
{
    return !is_full(crowd) || crowd->waiting.first;
}

void crowd_join(struct crowd *crowd, struct crowd_member *member, const struct crowd_manner *manner)
{
    if (is_full(crowd) && crowd->waiting.first)
        evict(crowd, LIST_FIRST(&crowd->waiting, struct crowd_member, waiting), "maxConnections");
    *member = (struct crowd_member){.crowd = crowd, .manner = manner};
    crowd->count++;
    crowd_set_waiting(member, true);
}

void crowd_set_waiting(struct crowd_member *member, bool is_waiting)
{
    if (is_waiting && member->crowd)
        list_append(&member->crowd->waiting, &member->waiting);
    else
        list_remove(&member->waiting);
}

/* Members do not say when they shrink, so all are weighed again. Going well below the bound keeps
 * that rare. One member alone is left to the limits of a request. */
static void lighten(struct crowd *crowd)
{
    LIST_FOR_EACH(member, &crowd->heavy, struct crowd_member, heavy)
        set_weight(member, member->manner->weigh(member));

    size_t aim = crowd->most_weight - crowd->most_weight / 8;
    while (crowd->weight > aim && crowd->heavy.length > 1)
        evict(crowd, LIST_FIRST(&crowd->heavy, struct crowd_member, heavy), "maxClientMemory");
}

void crowd_weigh(struct crowd_member *member)
{
    struct crowd *crowd = member->crowd;
    if (!crowd || !crowd->most_weight)
        return;
    set_weight(member, member->manner->weigh(member));
    if (crowd->weight > crowd->most_weight)
        lighten(crowd);
}
