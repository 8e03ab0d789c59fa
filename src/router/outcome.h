/* outcome.h: tells whoever keeps count how a call has ended. */
#pragma once

#include "router/call.h"

/* Once for each call, while it still has its target and its slot, if it ever had them. */
void outcome_record(struct call *call);
