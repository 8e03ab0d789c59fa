/* leader.h: in a cluster, which controller runs what has one writer, and where the others are.
 *
 * The holder of the lease "controller" has the queue, the logs and the members, and keeps the
 * built-in objects as its own version has them. It goes on until it hears of another, since while
 * the store is away none can be chosen.
 *
 *   following ──► leading ──► finishing ──► retired
 *       └──────────────────────────────────────┘
 */
#pragma once

#include "controller/state.h"

/* Announces the role as ready once it is known who leads. on_deposed says that another has taken
 * over from us. */
struct leader *leader_start(struct controller *controller,
                            void (*on_deposed)(struct controller *controller));

/* Whether a request that is for the leader is for us. NULL, as on one machine, says yes. */
bool leader_is_us(const struct leader *leader);

/* Lends {holder, address, fence} as last seen, or NULL if nobody held that lease. */
const json_t *leader_of(const struct leader *leader, const char *lease);

/* What was last seen may be out of date: looks again soon. */
void leader_hurry(struct leader *leader);

/* Why the store did not answer the last time, or NULL if it did. */
const char *leader_trouble(const struct leader *leader);

/* We are going: a lease that is not ours yet is left to others. */
void leader_stop_campaigning(struct leader *leader);

/* Takes no more of the leader's requests, finishes those under way, and gives the lease up. Calls
 * done within a few seconds, perhaps before returning. */
void leader_retire(struct leader *leader, void (*done)(struct controller *controller));
