/* topics.h: the built-in topics. One exists while it has a trigger or unclaimed events. */
#pragma once

#include "controller/call.h"

void topics_list(const struct call *call);

/* Drops the unclaimed events. */
void topics_purge(const struct call *call);
