/* tailor.h: fits calls and dead letters to what a trigger's spec.delivery asks of them. */
#pragma once

#include "model/event.h"

/* What the event looks like under delivery.request. The result owns only its headers, which the
 * caller releases, and borrows the rest from both arguments. */
struct event tailor_request(const struct event *event, const json_t *request);

/* Fills an empty event by delivery.deadLetterFormat. outcome is from envelope_outcome. The event is
 * only for publishing: its headers keep the capitals that they were written with. */
void tailor_dead_letter(const struct event *cause, const json_t *outcome, const json_t *format,
                        struct event *ret);
