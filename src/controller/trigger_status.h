/* trigger_status.h: what the controllers of triggers report. */
#pragma once

#include "controller/call.h"

void trigger_status_patch(const struct call *call);
