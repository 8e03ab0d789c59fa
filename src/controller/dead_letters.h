/* dead_letters.h: the events that could not be delivered. */
#pragma once

#include "controller/call.h"

/* Without a namespace in the path, these two cover all that the caller's token is for. */
void dead_letters_list(const struct call *call);
void dead_letters_list_counts(const struct call *call);

void dead_letters_get(const struct call *call);

/* For the one in the path, or else for all that pass the filters. */
void dead_letters_purge(const struct call *call);
void dead_letters_replay(const struct call *call);
