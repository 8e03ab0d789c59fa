/* functions.h: Functions, and the signed Revisions that their changes make. */
#pragma once

#include "controller/call.h"

void functions_roll_back(const struct call *call);
void functions_cancel_build(const struct call *call);
void functions_promote_canary(const struct call *call);
void functions_abort_canary(const struct call *call);
void functions_retry_canary(const struct call *call);

/* For the executor only. */
void functions_patch_status(const struct call *call);
