/* order.h: an executor's `specialize`, and what the agent is told of it. Pure. */
#pragma once

#include "base/json.h"
#include "pod/calls.h"

/* Whether it has what the gate itself depends on. The agent checks the rest by the signature. */
int order_check(const json_t *order, struct error *err);

/* The same for an order that names no code. */
int order_check_terms(const json_t *order, struct error *err);

/* Borrows from the order. */
struct calls_terms order_terms(const json_t *order);

/* The message for the agent, which the caller owns: with the pod's own paths, and without what user
 * code has no business with. */
json_t *order_for_agent(const json_t *order, const char *root, const char *call_socket);
