/* envelope.h: what events and outcomes look like outside: in a call, a reply and a dead letter. */
#pragma once

#include "triggers/delivery/call.h"
#include "triggers/delivery/parcel.h"

struct addressee {
    const char *namespace, *target;
    const char *trigger; /* NULL for an async call */
    int64_t attempt, lag;
};

/* Unwraps a structured CloudEvent, and supplies the attributes and content type that are missing.
 */
void envelope_complete(struct event *event, const char *namespace, const char *trigger,
                       const char *type);

/* Appends the head of a call that has the event's body. */
void envelope_address(const struct event *event, const struct addressee *to, struct buffer *head);

/* Fills an empty event with all of the parcels' as a CloudEvents batch. */
void envelope_pack_batch(const struct list *parcels, struct event *ret);

/* The ids in a reply of {"failed": [...]} to that batch, as the keys of an object that the caller
 * owns. Any other reply names none. -EINVAL if one is not of the batch. */
int envelope_read_failures(const struct list *parcels, const struct call_result *result,
                           json_t **ret, struct error *err);

/* Fills an empty event with what goes to a reply topic. */
void envelope_pack_reply(const struct event *cause, const struct addressee *from,
                         const struct event *response, struct event *ret);

/* {function, attempts, error, response}, which the caller owns. error and result may be NULL. */
json_t *envelope_outcome(const char *target, int64_t attempts, const char *error,
                         const struct call_result *result);

/* Fills an empty event with what goes to a dead-letter topic. format may be NULL. */
void envelope_pack_dead_letter(const struct event *cause, const char *namespace,
                               const char *trigger, const json_t *outcome, const json_t *format,
                               struct event *ret);
