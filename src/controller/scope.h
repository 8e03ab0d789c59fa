/* scope.h: which objects a list or a watch is about, and for whom. */
#pragma once

#include "controller/call.h"

struct scope {
    char *prefixes[2 * KIND_COUNT]; /* in the store */
    size_t prefix_count;
    char *selector;        /* NULL for none */
    struct member *member; /* counted as present until the scope is released; or NULL */
};

/* Reads the call's path and parameters. False once it has answered that they are wrong. */
bool scope_read(const struct call *call, struct scope *ret);
void scope_release(struct scope *scope);

/* The index of the prefix that key lies under, or -1. */
int scope_find(const struct scope *scope, const char *key);

/* Whether a stored object, which may be absent, is there and has the right labels. */
bool scope_selects(const struct scope *scope, struct slice value);
