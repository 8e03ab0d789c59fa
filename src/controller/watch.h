/* watch.h: a stream of the changes to some objects, in order and without a gap. */
#pragma once

#include "controller/call.h"

void watch_start(const struct call *call);
