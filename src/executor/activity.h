/* activity.h: what is happening now, as `kaon status` shows it. api/openapi.yaml has the fields.
 * The caller owns each result. */
#pragma once

#include "executor/state.h"

/* function may be NULL, for one that the executor has yet to hear of. */
json_t *activity_of_function(const struct function *function);

/* With a namespace, only its functions and nothing of the machine. */
json_t *activity_of_node(const struct executor *executor, const char *namespace);
