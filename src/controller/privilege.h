/* privilege.h: what an identity may not do although its path is open to it. These are steps of a
 * plan, and fail with -EPERM. */
#pragma once

#include "controller/edit.h"

/* Keeps a token of one namespace from making a trigger that reaches beyond it. */
int privilege_check_trigger(struct edit *edit, const json_t *trigger);

/* Keeps each role to the triggers, and the parts of their status, that are its own. */
int privilege_check_trigger_status(struct edit *edit);

/* Keeps routers and trigger controllers to Secrets that a trigger of their type names. The edit's
 * body may have that trigger's name, which spares a search. */
int privilege_check_secret(struct edit *edit);
