/* lasting.h: a call that goes on for as long as both ends like: a WebSocket, or server-sent events.
 *
 *     FLOWING ──► PARTING ──► LEFT
 *        └─────────────────────▲ the caller has gone
 *
 * It keeps its slot, and the call's deadline is this module's. It parts when it has been silent for
 * too long, or its revision, its instance or this router is to end. Nothing here ends a call but
 * lasting_time_out. Loop thread only. */
#pragma once

#include "router/call.h"

/* Whether this reply, of which the caller has just been sent the head, makes the call lasting. */
bool lasting_applies(const struct call *call, const struct http_head *reply);

/* Sets call->lasting, which the rest need. */
void lasting_begin(struct call *call);

/* Notes bytes that are on their way to the function. */
void lasting_note_input(struct call *call, struct slice bytes);

/* Sends the caller bytes of the reply. May let go of the request. */
void lasting_send(struct call *call, struct slice bytes);

/* The caller sends no more, and is taken to have left. */
void lasting_note_hang_up(struct call *call);

/* The instance has been told that the caller has gone, and has its timeout to close. */
void lasting_note_left(struct call *call);

/* Whether the function, which has closed its connection, said goodbye first. */
bool lasting_was_closed(const struct call *call);

void lasting_time_out(struct call *call);

/* Comes before the call leaves its slot. */
void lasting_end(struct call *call);

/* The instance is to end. Its lasting calls get its timeout, as any call would. */
void lasting_drain_instance(struct instance *instance);

/* The same for the calls whose revision has been replaced, unless they named it, and for all those
 * of a function that is about to be freed. */
void lasting_follow_revisions(struct function *function);
void lasting_forget_function(struct function *function);

/* The router is to end: all of them, now and later, part within grace_ms. An event stream gets its
 * timeout if that is longer. A second call may hasten the first. */
void lasting_end_all(struct router *router, int64_t grace_ms);
