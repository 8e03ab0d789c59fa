/* triggers.h: writing triggers: their types, routes, status, and the functions that they go with.
 */
#pragma once

#include "controller/edit.h"

/* Notes the deletion of every trigger that is annotated as a route of the edit's function. */
int triggers_remove_routes_of(struct edit *edit);

void triggers_patch_status(const struct call *call);
