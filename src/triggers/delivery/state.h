/* state.h: the parts of a trigger controller. Private to the library; loop thread only.
 *
 *   hub ── binding ── lane ──► job ──► call ──► router
 *    │     (a trigger) ▲ ▲      └────► errand ──► a reply, a dead letter
 *    │                 │ └── inlet ◄── the driver's source
 *    └──── mailbox ────┘
 *          (the built-in queue)
 *
 * An event is a *parcel* from when an inlet or the mailbox hands it to a lane until its outcome is
 * safe. Whatever a driver or a callback sets off is done from a timer, so nothing is freed under a
 * caller. */
#pragma once

#include "base/map.h"
#include "model/trigger.h"
#include "triggers/delivery/program.h"
#include "triggers/delivery/source.h"

struct hub {
    const struct program *program;
    const struct source_driver *driver; /* NULL in the controller of the built-in queue */
    struct follower *follower;
    struct dialer *dialer;
    struct outbox *outbox;
    struct mailbox *mailbox;

    struct map bindings;  /* by a trigger's uid, or NAMESPACE/FUNCTION for async calls */
    struct map named;     /* those of triggers again, by NAMESPACE/NAME */
    struct map selecting; /* and those of them that have a selector */
    json_t *types;        /* by name */
    json_t *labels;       /* of each function, by namespace and then by name */
    bool listed, stopping;
    struct timer *stillness; /* while stopping */

    struct map async_outcomes; /* by namespace; see figures.h */
};

/* One trigger as this controller serves it, or the async calls of one function. */
struct binding {
    struct hub *hub;
    char *key, *namespace;
    char *name;     /* NULL for async calls */
    char *function; /* NULL for a trigger */

    json_t *trigger; /* NULL for async calls, and while events are here before their trigger */
    json_t *type;
    struct delivery_policy policy;
    bool paused, removed;
    bool up_to_date; /* it has the sources that its spec asks for, and no others */

    struct map lanes; /* by name */
    struct credentials *credentials;
    struct status *status; /* both NULL unless this controller delivers the trigger's events */
    struct history *history;
    struct outcomes *outcomes; /* NULL until an event has had one */
    struct timer *review, *patience;
};

/* The events for one function of one binding. */
struct lane {
    struct binding *binding;
    char *name;
    bool wanted;     /* the trigger has this lane now; otherwise it only drains */
    bool hands_over; /* it calls no function, but moves events to the built-in queue */
    struct inlet *inlet;
    int64_t queued;   /* in its mailbox, including those that are here */
    struct list mail; /* its parcels that came from there */

    struct map strands; /* by order; "" has those with none */
    struct list ready;  /* strands whose first parcel may go */
    size_t parcel_count, bytes;

    struct list resting, due; /* jobs between attempts */
    int64_t running_jobs, running_parcels;

    char *obstacle; /* why the router last turned a call away; NULL since one got through */
    int64_t held_until, refusals;
    bool has_recalls;
    struct timer *pump;
};
