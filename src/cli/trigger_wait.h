/* trigger_wait.h: what came of writing a trigger, which its type's controller tells. */
#pragma once

#include "cli/session.h"

/* triggers is an array of Triggers as writes returned them. Gives each the status that it has once
 * its controller has taken it in, or after some seconds, and notes on stderr why any of them is not
 * connected. That is no failure: the trigger is stored, and starts by itself when it can. */
int triggers_await(struct session *session, json_t *triggers, struct error *err);
