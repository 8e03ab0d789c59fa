/* link.h: the router's side of docs/router-link.md. It keeps the fleet in step with the executor,
 * and reconnects for as long as it takes. What is sent while the executor is away is dropped: the
 * next hello says all that still matters. */
#pragma once

#include "client/client.h"
#include "model/role.h"
#include "router/fleet.h"

struct link;

struct link_events {
    /* The target has more slots. */
    void (*on_loan)(struct target *target);
    /* The target has no slot and will get none. error is a value of Kaon-Error. */
    void (*on_refusal)(struct target *target, const char *error, const char *message);
    /* The call's instance is about to be marked as ended. Must not release the slot. */
    void (*on_instance_end)(struct call *call);
    /* All the instance's slots have been recalled for good. */
    void (*on_drain)(struct instance *instance);
};

/* Borrows every argument for as long as the process lives, and sets the fleet's callback. */
struct link *link_start(const struct role *role, struct client *client, struct fleet *fleet,
                        const struct link_events *events);

/* Has the target's load reported as soon as the protocol asks for. Cheap enough for every call. */
void link_note_load(struct link *link, struct target *target);

/* Tells the executor how many of the instance's slots it need not hope to get back soon. */
void link_note_lasting(struct link *link, const struct instance *instance);

/* Takes the instance out of service, unless it is out already. The caller holds one of its slots.
 */
void link_fault(struct link *link, struct instance *instance, enum instance_fault fault);

/* Adds a line to the function's log. instance may be NULL. */
void link_log_failure(struct link *link, const struct target *target,
                      const struct instance *instance, struct slice request, const char *message);

/* The router's last words: it has no call, so all its slots are free. */
void link_say_goodbye(struct link *link);
