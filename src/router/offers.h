/* offers.h: has a busy instance's next calls ready on its tray, while calls are short and queue.
 *
 * An instance that takes one call at a time otherwise sleeps after each until the router has read
 * its reply. An offer goes back to the queue as soon as any slot is idle, and after OFFER_MS at the
 * latest, so that a slow call holds up no other. Nothing here ends a call or serves a queue. */
#pragma once

#include "router/call.h"

enum { OFFER_MS = 5 };

/* Teaches the target how long its calls take. */
void offers_note_duration(struct target *target, int64_t duration_us);

/* Call it before sending the slot's call on its connection. Returns a descriptor that must go with
 * the request, which the caller then closes; or -1. */
int offers_prepare(struct slot *slot);

/* The slot's call has been sent whole, so others may be offered behind it. */
void offers_open(struct slot *slot);

/* Moves the first call in line to a tray. False if it has to wait for a slot. */
bool offers_make(struct call *call);

/* Puts the slot's offers back in line, but for those that its instance has taken. */
void offers_withdraw(struct slot *slot);
void offers_withdraw_all(struct target *target);

/* Also makes none until the slot's next call. True if the instance has taken some, and so has
 * written all of its reply to the present call. */
bool offers_close(struct slot *slot);

/* The slot's call has left it. Returns the offer that must have the slot next, or NULL. */
struct call *offers_take_next(struct slot *slot);
