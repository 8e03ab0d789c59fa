/* drain.h: reads the instances' output pipes, and writes log records to the executor's.
 *
 * While the executor keeps up, a function that prints too fast is slowed and loses nothing. Once it
 * has taken nothing for a second, lines are dropped and counted, so that calls go on without it. */
#pragma once

#include <poll.h>

#include "agent/journal.h"
#include "base/error.h"
#include "base/list.h"

struct drain {
    int log;
    int pipes; /* an epoll set */
    struct list outputs;
    struct journal journal;
    int64_t progress_at; /* when the executor last took something, or had nothing to take */
    int64_t cut_at;      /* when unfinished lines are due to be passed on; 0 if there are none */
};

/* Takes log. */
int drain_open(struct drain *drain, int log, struct error *err);

/* Makes the pipes for an instance's descriptors 1 and 2. The caller owns ends[0] and ends[1]. */
int drain_add_instance(struct drain *drain, int64_t instance, int *ends, struct error *err);

enum { DRAIN_POLL_COUNT = 2 };

/* Fills DRAIN_POLL_COUNT entries and returns the timeout for poll. Call drain_step afterwards. */
int drain_prepare(const struct drain *drain, struct pollfd *polls);
void drain_step(struct drain *drain, const struct pollfd *polls);

/* Passes on what is left, for half a second at most. */
void drain_finish(struct drain *drain);
