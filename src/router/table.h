/* table.h: finds the route for a request, at a cost that depends on the path and not on how many
 * routes there are.
 *
 * Each host has a tree of segments, and so do the routes that name no host. All templates at one
 * place share a branch, whatever their names and regexes:
 *
 *     (root) ── "files" ──┬── "new"   exact: /files/new
 *     prefix: /           └── {}      exact: /files/{id:[0-9]+}, /files/{name}
 *
 * A search goes depth first, literal before template, and tries a node's prefixes only after all
 * that lies below it. So the first route that it meets is the one that takes precedence. */
#pragma once

#include "model/route.h"

struct route_table;

enum route_outcome {
    ROUTE_FOUND,
    ROUTE_NOT_FOUND,
    ROUTE_WRONG_METHOD,
    ROUTE_BAD_ESCAPE,
    ROUTE_DOT_SEGMENT,
    ROUTE_TOO_COSTLY, /* more than ROUTE_MAX_REGEX_TRIES regexes stood in the way */
};

enum { ROUTE_MAX_REGEX_TRIES = 256 };

/* The slices last until the next match. */
struct route_match {
    const struct route *route;
    void *value;
    struct slice params; /* the template's variables, as a query string */
    struct slice below;  /* what is left of the path, as sent, after the route's segments */
    struct slice allow;  /* the one field set for ROUTE_WRONG_METHOD: "GET, HEAD" */
};

struct route_table *route_table_new(void);

/* Borrows route until it is removed. */
void route_table_add(struct route_table *table, const struct route *route, void *value);
void route_table_remove(struct route_table *table, const struct route *route);

/* host and path are as sent; path starts with "/". */
enum route_outcome route_table_match(struct route_table *table, struct slice host,
                                     struct slice method, struct slice path,
                                     struct route_match *ret);

/* Every route must have been removed. */
void route_table_free(struct route_table *table);
