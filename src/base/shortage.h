/* shortage.h: when this process runs out of descriptors or memory. */
#pragma once

#include <stdbool.h>

/* Whether a negative errno means that. It then says nothing about the work in hand, and may pass.
 */
bool shortage_is_cause(int code);

/* Makes Jansson allocate with xmalloc. Left to itself, it would drop a member that it has no memory
 * for, and we would store or send the rest. Call it before any other thread starts. */
void shortage_guard_json(void);
