/* restore.h: POST /v1/restore. */
#pragma once

#include "controller/call.h"

void restore_receive(const struct call *call);
