/* relay.h: a call on its slot. Passes the body and the reply along with back-pressure, and decides
 * whose fault it is when that fails. */
#pragma once

#include "router/call.h"

/* Sends the call to call->slot. Fails, with the call as it was, if there is no connecting. */
int relay_start(struct call *call, struct error *err);

/* Appends to call->head the rest of what the instance would be sent before a gathered body. */
void relay_finish_head(struct call *call, const struct instance *instance);

/* In place of relay_start, for a call that was the first offer on the tray of call->slot. */
void relay_follow_offer(struct call *call);

/* These are for a running call, and never end it. */
void relay_send_body(struct call *call, struct slice bytes);
void relay_end_body(struct call *call);
void relay_resume(struct call *call);
/* The caller has gone. The slot stays busy until the instance is done. */
void relay_abandon(struct call *call);

/* The deadline of a running or broken call has come. */
void relay_time_out(struct call *call);

/* For struct link_events. */
void relay_note_instance_end(struct call *call);
