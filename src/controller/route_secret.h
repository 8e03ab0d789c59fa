/* route_secret.h: tells the author of a route at once that its Secret cannot guard it. */
#pragma once

#include "controller/edit.h"

/* trigger is a valid http trigger that the edit is about to write. A Secret that is not there yet
 * passes, as does one that the write leaves as it was. */
int route_secret_check(struct edit *edit, const json_t *trigger);
