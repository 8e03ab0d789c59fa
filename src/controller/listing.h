/* listing.h: lists of objects, streamed from the store page by page. */
#pragma once

#include "controller/call.h"

/* Lists one kind in a namespace or, if the call names none, several in all. Watches if asked to. */
void listing_start(const struct call *call);
