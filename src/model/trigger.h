/* trigger.h: what a valid Trigger means, for those who deliver its events.
 *
 * A trigger has a *lane* for each function that gets every event, or one for a split, and each lane
 * has its own progress: a consumer group, a mailbox in the built-in queue. A lane is named after
 * its function unless status.lanes says otherwise. The first function's is the main lane, "", and
 * whatever replaces a trigger's only function inherits its lane. So no edit makes a function see
 * old events again. */
#pragma once

#include "base/json.h"

#define TRIGGER_MAIN_LANE ""

/* The type that delivers from the built-in queue for every type without topics of its own. */
#define TRIGGER_TYPE_QUEUE "queue"

struct delivery_policy {
    bool at_most_once;
    int64_t retries, backoff_ms, longest_backoff_ms;
    int64_t concurrency;                         /* calls at once, in each lane */
    int64_t batch_size, batch_wait_ms;           /* a size of 0 is no batches */
    const char *reply_topic, *dead_letter_topic; /* borrowed from the trigger, or NULL */
    const json_t *request, *success_statuses, *dead_letter_format; /* likewise */
};

/* With the defaults filled in. type is its TriggerType. Two NULLs give an async call's policy. */
struct delivery_policy trigger_policy(const json_t *trigger, const json_t *type);

/* How many unsettled events a lane should have at hand to keep its calls busy. */
size_t trigger_window(const struct delivery_policy *policy);

/* spec.config with the type's defaults filled in. The caller owns the result. */
json_t *trigger_config(const json_t *trigger, const json_t *type);

/* The next of the type's rules that applies to such a config, or NULL. *position starts at 0. */
const json_t *trigger_next_rule(const json_t *type, const json_t *config, size_t *position);

/* Whether an event may go to more than one function. */
bool trigger_fans_out(const json_t *trigger);

/* Whether it has a selector that matches a function's labels, which are NULL if it is gone. */
bool trigger_selects(const json_t *trigger, const json_t *labels);

/* The names of its lanes, as a list that the caller owns. labels has the labels of each function of
 * the namespace by name, and is read only for a selector. */
json_t *trigger_lanes(const json_t *trigger, const json_t *labels);

/* NAME or NAME@REVISION for an event in a lane, which may be one that the trigger no longer has. A
 * split gives the same for the same id. Borrowed from trigger or lane. */
const char *trigger_target(const json_t *trigger, const char *lane, const char *event_id);

/* The function that a lane belongs to; for a split, its first. Borrowed likewise. */
const char *trigger_function(const json_t *trigger, const char *lane);

/* What status.lanes is to be once old, which may be NULL, has become next: lanes by function. The
 * caller owns the result. */
json_t *trigger_assign_lanes(const json_t *old, const json_t *next);
