/* triggers.h: what a Trigger says, in words for people. Talks to nobody. */
#pragma once

#include "base/json.h"

#define TRIGGER_TYPE_HTTP "http"

/* Routers serve these. Every other trigger has a controller, a status and a history. */
bool trigger_is_route(const json_t *trigger);

/* Whether its controller has taken in the latest change. */
bool trigger_is_observed(const json_t *trigger);

/* "serving" for a route; else "paused", "pending" until it is observed, or its connection's state.
 */
const char *trigger_state(const json_t *trigger);

/* Why it receives nothing, as what follows its name in a sentence; NULL if it does or is paused.
 * The caller frees it. */
char *trigger_trouble(const json_t *trigger);

/* Its route, or its config as KEY=VALUE with long values cut short. The caller frees it. */
char *trigger_describe_source(const json_t *trigger);

/* "a,b@3", "team=shop" or "a@3:90%,a@4:10%". The caller frees it. */
char *trigger_describe_targets(const json_t *trigger);

/* Each NAME or NAME@REVISION that it calls, as an array that the caller owns. functions, an object
 * by name, holds those that a selector may pick. */
json_t *trigger_targets(const json_t *trigger, const json_t *functions);

/* The array of triggers that call each function, as an object by name. The caller owns it. */
json_t *triggers_by_function(const json_t *triggers, const json_t *functions);

/* The name of the function that a target calls. */
struct slice target_function(const json_t *target);

/* A config value as it would be typed: a list has commas. The caller frees it. */
char *config_value_text(const json_t *value);
