/* binding.h: keeps a trigger's lanes and inlets as its spec wants them. */
#pragma once

#include "triggers/delivery/state.h"

/* Both make it if there is none. It frees itself once it has neither a trigger nor any work. */
struct binding *binding_of_trigger(struct hub *hub, const char *uid, const char *namespace,
                                   const char *name);
struct binding *binding_of_async_calls(struct hub *hub, const char *namespace,
                                       const char *function);

/* Takes a reference. A pause holds from this moment. */
void binding_update(struct binding *binding, json_t *trigger);
void binding_remove(struct binding *binding);

/* Has it look again, soon, at what it should have. */
void binding_review(struct binding *binding);

bool binding_may_deliver(const struct binding *binding);

/* Whether the trigger is of this controller's type, and not one that it only delivers for. */
bool binding_is_ours(const struct binding *binding);

/* Whether no call is running and no source is open. */
bool binding_is_still(const struct binding *binding);
