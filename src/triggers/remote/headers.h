/* headers.h: a publication's headers, for a broker whose messages have no field for an id. */
#pragma once

#include "model/event.h"

/* Appends ce-id and then the event's headers, for event_next_header to read. */
void headers_with_id(const struct event *event, struct buffer *out);
