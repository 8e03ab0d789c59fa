/* fission_headers.h: the headers of a request as Fission's router would have sent it. */
#pragma once

#include "native/event.h"

/* The event's own headers, less those that only Fission's router may set, and then those that it
 * adds. Names are in lower case, and no value has a line break. The result borrows from load and
 * event, and is otherwise the arena's. */
struct kaon_fields fission_headers(struct arena *arena, const json_t *load,
                                   const struct kaon_event *event);
