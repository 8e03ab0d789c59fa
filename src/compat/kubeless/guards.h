/* guards.h: what an HTTPTrigger has its ingress controller enforce, which here the route does. */
#pragma once

#include "compat/draft.h"

void kubeless_read_guards(struct foreign *foreign, struct draft *route);

/* Whether an annotation is kubeless_read_guards's, and so not for the route's Ingress. */
bool kubeless_is_guard_annotation(const char *key);
