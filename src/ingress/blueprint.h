/* blueprint.h: the Ingress that a trigger asks for, and how a real one differs from it. Pure.
 *
 * `settings` is settings.kubernetes. The caller owns every result. */
#pragma once

#include "base/json.h"

/* A DNS label that no other release or trigger has. */
char *blueprint_name(const json_t *settings, const char *namespace, const char *trigger);

/* The label selector for all of this release's Ingresses. */
char *blueprint_selector(const json_t *settings);

/* NULL if the trigger asks for none. */
json_t *blueprint_make(const json_t *settings, const json_t *trigger);

/* Whether actual, which may be NULL, has all of it. Others may add labels and annotations. */
bool blueprint_is_met(const json_t *blueprint, const json_t *actual);

/* A merge patch that removes the routing that others have added, which applying leaves; or NULL. */
json_t *blueprint_trim(const json_t *blueprint, const json_t *actual);

/* The trigger's status.ingress, but for any error. */
json_t *blueprint_status(const json_t *blueprint, const json_t *actual);
