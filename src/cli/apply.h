/* apply.h: `kaon apply`, for a command that has a session already. */
#pragma once

#include "cli/session.h"

/* Reads plan_flags and --dry-run from arguments. */
int apply(struct session *session, const struct arguments *arguments, struct error *err);

/* What to apply, for a command with flags of its own. Borrows everything; any part may be NULL. */
struct apply_input {
    const json_t *files; /* an array of paths, each as for -f */
    const json_t
        *objects;      /* an array, foreign or native; their paths start at the working folder */
    const char *prune; /* a selector, as for --prune */
    bool dry_run;
    bool quiet; /* what became of each object is not printed; remarks and builds' logs are */
};

/* Reads only --namespace and import_flags from arguments. */
int apply_given(struct session *session, const struct arguments *arguments,
                const struct apply_input *input, struct error *err);
