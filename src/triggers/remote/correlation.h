/* correlation.h: the id by which a sender matches a reply to its request. It may be any bytes, and
 * must come back unchanged after a stay in a header. */
#pragma once

#include "model/event.h"

void correlation_keep(struct event *request, struct slice id);

/* Appends the request's id, if it has one. */
void correlation_recall(const struct event *request, struct buffer *out);
