/* event.h: what the head of a request says about a call, in the form that kaon.h gives it. */
#pragma once

#include "c/include/kaon.h"
#include "native/arena.h"
#include "native/wire.h"

#include "base/json.h"

/* The part of a context that every call shares. It borrows from the `load` message. */
struct kaon_context event_describe_function(const json_t *load);

/* Fills in all of event but its body, and the rest of context. The text is the arena's. */
void event_read(const struct wire *wire, struct arena *arena, struct kaon_event *event,
                struct kaon_context *context);

/* Undoes %XX escapes. Broken ones, and %00, stay as they are. NULL if the data is. */
char *event_decode(struct arena *arena, struct slice text);

/* The path and the query, as the request has them. */
const char *event_target(struct arena *arena, const struct kaon_event *event);

/* The first value of exactly that name, or NULL. */
const char *event_find(struct kaon_fields fields, const char *name);

/* Whether a request's header is only for the runtime: the platform's, but for who has called. */
bool event_is_own_header(const char *name);
