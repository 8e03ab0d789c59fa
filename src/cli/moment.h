/* moment.h: a time in the past, as a flag gives it. */
#pragma once

#include "base/clock.h"
#include "cli/command.h"

/* Takes how long ago it was, or a time. flag is for the error. */
int moment_parse(const char *flag, const char *text, struct timestamp *ret, struct error *err);
