/* tokens.h: makes, lists and revokes users' tokens. A call with no namespace is about those that
 * are for all. */
#pragma once

#include "controller/call.h"

void tokens_create(const struct call *call);
void tokens_list(const struct call *call);
void tokens_revoke(const struct call *call);

/* Tells callers who they are. */
void tokens_describe_caller(const struct call *call);
