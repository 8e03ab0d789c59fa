/* triggers.h: which trigger holds which route, and which goes with which function. */
#pragma once

#include "controller/edit.h"

/* Notes the deletion of every trigger that is annotated as a route of the edit's function. */
int triggers_remove_routes_of(struct edit *edit);
