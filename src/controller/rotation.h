/* rotation.h: POST /v1/keys/rotate.
 *
 *   make a new key ──► rewrite what depends on the old ──► look again ──► delete the old
 *
 * Both keys are good in between, so a rotation can stop anywhere. The next first finishes it. In a
 * cluster the keys are the operator's to make and delete, and only the rewriting is done here. */
#pragma once

#include "controller/call.h"

void rotation_start(const struct call *call);
