/* spent.h: the messages that at-most-once has lately let through.
 *
 * nats-server confirms an acknowledgement before it writes it, so after a crash it hands out the
 * last few again. This is how the next connection knows them. Loop thread only. */
#pragma once

#include "base/map.h"
#include "triggers/nats/jetstream.h"

/* Of one connection. All zeros but for consumer, which is borrowed, is an empty one. */
struct spent {
    const char *consumer;
    struct map recent;
};

void spent_add(struct spent *spent, const struct jetstream_place *place);

/* Whether an earlier connection let this message through just before it was lost. */
bool spent_earlier(const struct spent *spent, const struct jetstream_place *place);

/* If the connection was lost, its latest messages are remembered by the process. */
void spent_release(struct spent *spent, bool was_lost);
