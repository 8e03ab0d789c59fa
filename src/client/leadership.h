/* leadership.h: one of several processes leads, by a lease that it holds through the API.
 *
 * A leader goes on until it hears of another, since while the store is away none can be chosen. So
 * two may lead for a moment, and whoever obeys a leader checks its fencing number. Loop thread
 * only.
 */
#pragma once

#include "client/client.h"
#include "model/role.h"

struct leadership;

struct leadership_events {
    /* Once. From now on the client's writes carry the number, and fail if it is no longer good. */
    void (*on_won)(int64_t fence, void *arg);
    /* The lease has passed on, or lapsed. Nothing follows: the process should start afresh. */
    void (*on_lost)(void *arg);
};

/* Campaigns until it wins. address is where the holder can be reached, or NULL. Borrows every
 * argument for as long as the process lives. */
struct leadership *leadership_start(struct client *client, const char *lease, const char *holder,
                                    const char *address, const struct leadership_events *events,
                                    void *arg);

/* Stops campaigning and gives the lease up, so that a successor need not wait for it to lapse.
 * done follows within two seconds, whatever the API does. */
void leadership_resign(struct leadership *leadership, void (*done)(void *arg), void *arg);
