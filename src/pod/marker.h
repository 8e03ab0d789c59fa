/* marker.h: how a gate knows that it is not its pod's first. */
#pragma once

#include "base/error.h"

/* -EALREADY if an earlier process of this pod has left one: volumes outlast a restart. */
int marker_leave(struct error *err);
