/* courier.h: puts one trigger's events in the built-in queue, and says how far it has got.
 *
 * Positions travel in line with the events, so one is reported only when every event before it is
 * on disk. The queue drops an event that it was given lately, so sending again does no harm. */
#pragma once

#include "client/client.h"
#include "model/event.h"

struct courier;

/* Neither is called from within a function of this header. */
struct courier_events {
    void (*reached)(json_t *position, void *arg);
    /* courier_is_full or courier_trouble may have changed. */
    void (*changed)(void *arg);
};

/* Copies what it needs of the trigger, and borrows events. */
struct courier *courier_new(struct client *client, const json_t *trigger,
                            const struct courier_events *events, void *arg);

/* Copies event. Events with one key arrive in order. scope is what its id is unique within. */
void courier_send(struct courier *courier, const struct event *event, const char *scope);

/* Takes the reference. */
void courier_add_position(struct courier *courier, json_t *position);

/* Adds a `missed` record to the trigger's history. */
void courier_record_gap(struct courier *courier, const char *message);

/* Advice: what is already at hand may be sent all the same. */
bool courier_is_full(const struct courier *courier);

/* Why the queue is taking nothing, or NULL. */
const char *courier_trouble(const struct courier *courier);

/* Accepts NULL. */
void courier_free(struct courier *courier);
