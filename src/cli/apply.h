/* apply.h: `kaon apply`, for a command that has a session already. */
#pragma once

#include "cli/session.h"

/* Reads plan_flags and --dry-run from arguments. */
int apply(struct session *session, const struct arguments *arguments, struct error *err);
