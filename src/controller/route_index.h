/* route_index.h: the routes of all namespaces, as a tree by host and then by segment. A search
 * enters only the branches that its route could match. Loop thread only.
 *
 *   root ─┬─ (any host) ─── shop ─┬─ cart
 *         │                       └─ (any template)
 *         └─ example.com ── api
 */
#pragma once

#include "controller/transaction.h"
#include "model/route.h"

struct route_index;

/* It starts empty. The caller owns the result. */
struct route_index *route_index_new(void);
void route_index_free(struct route_index *index);

/* What fills it, from the keys under LAYOUT_ROUTES. */
struct transaction_mirror *route_index_mirror(struct route_index *index);

/* Whether route_intrudes_on holds for some route of another namespace. */
bool route_index_has_rival(const struct route_index *index, const struct route *route,
                           const char *namespace);
