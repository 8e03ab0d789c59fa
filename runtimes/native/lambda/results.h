/* results.h: what a Lambda function's answer means to its caller. */
#pragma once

#include "native/lambda/api.h"
#include "native/reply.h"

/* Fills in reply from a response: as it is for a direct invocation, and otherwise as API Gateway
 * reads it. Fails, naming the field, for one that is malformed. */
int results_make_reply(const struct api_outcome *outcome, bool is_direct, struct reply *reply,
                       struct error *err);

/* The type, message and stack of a reported error, as lines of text. The caller frees it. */
char *results_describe_error(struct slice report);
