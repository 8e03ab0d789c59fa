/* queue.h: which revision a call goes to, and its wait for a slot: first come, first served. */
#pragma once

#include "router/call.h"

/* Puts a new call in line, or fails it. */
void queue_admit(struct call *call);

/* Puts a call whose offer has been withdrawn in its old place in line, and serves none yet. */
void queue_put_back(struct call *call);

/* Takes back a running call that its function never saw, and puts it first in line, or fails it.
 * cause says what went wrong. */
void queue_retry(struct call *call, const char *cause);

/* The same once its instance takes no more calls. A pod takes many instances with it, so this uses
 * no attempt while the call may still wait. */
void queue_retry_elsewhere(struct call *call, const char *cause);

/* Each of these ends a call in any state, frees it, and gives its slot to the next in line. For
 * queue_finish the request must be gone; queue_fail answers as call_answer_problem does. */
void queue_finish(struct call *call);
void queue_fail(struct call *call, enum problem_kind kind, const char *detail, const char *cause);

void queue_time_out(struct call *call);

/* For struct link_events. */
void queue_serve(struct target *target);
void queue_refuse(struct target *target, const char *error, const char *message);

/* For struct catalog. */
void queue_follow_readiness(struct function *function);
void queue_follow_split(struct function *function, struct split *previous);
void queue_forget_function(struct function *function);
