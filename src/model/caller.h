/* caller.h: the token with which one function calls another: NAMESPACE/NAME/MAC.
 *
 * The MAC covers the function's uid too, so the token dies with the function and is no good to a
 * later one of the same name. It is keyed from the role token, and tells nothing about that. */
#pragma once

#include "base/slice.h"
#include "model/revision.h"

/* The same for every revision of a function. The caller frees it. */
char *caller_token(const char *role_token, const struct revision *revision);

/* The NAMESPACE/NAME that a token claims to be from: a part of it, and perhaps empty. */
struct slice caller_claim(struct slice token);

/* Whether the token was made for the function that it claims, whose uid is function_uid. */
bool caller_is_genuine(const char *role_token, struct slice token, const char *function_uid);
