/* apply.h: `kaon apply`, for a command that has a session already. */
#pragma once

#include "cli/plan.h"

/* Reads plan_flags and --dry-run from arguments. */
int apply(struct session *session, const struct arguments *arguments, struct error *err);

/* Reads only --namespace and import_flags from arguments. */
int apply_given(struct session *session, const struct arguments *arguments,
                const struct apply_input *input, struct error *err);
