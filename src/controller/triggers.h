/* triggers.h: writing triggers: their types, routes, and the functions that they go with. */
#pragma once

#include "controller/edit.h"

/* Notes the deletion of every trigger that is annotated as a route of the edit's function. */
int triggers_remove_routes_of(struct edit *edit);

/* Adds to values, {KEY: VALUE}, what the store holds for a trigger besides the object. */
int triggers_list_indexes(const json_t *trigger, json_t *values, struct error *err);
