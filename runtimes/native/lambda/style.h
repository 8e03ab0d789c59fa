/* style.h: serves calls with a program that was written for AWS Lambda's Runtime API.
 *
 *     router ──call──▶ a slot's thread ◀──GET next, POST response── bootstrap
 *
 * Such a program takes one invocation at a time, so each slot has one of its own. Its API is on the
 * loopback interface, which must be the instance's alone: see `ownNetwork` in a Runtime. */
#pragma once

#include "base/json.h"

/* program is a file of the function, or NULL to find it. Fails the load, or serves for good. */
_Noreturn void lambda_serve(const json_t *load, const char *program);
