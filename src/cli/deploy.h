/* deploy.h: puts one function on a server, for `kaon deploy` and `kaon run`. */
#pragma once

#include "cli/builds.h"

/* Borrows everything. */
struct deployment {
    const struct arguments *arguments; /* for function_flags and --unset */
    const char *path;                  /* NULL to change settings only */
    const char *name;
    const char *route; /* NULL to leave it as it is */
    bool wait;
    const struct await_options *options; /* or NULL */
};

/* From --name, or else from path, which may be NULL. The caller frees *ret. */
int deploy_name(const struct arguments *arguments, const char *path, char **ret, struct error *err);

/* Checks, uploads, writes, waits, and prints what came of it. ret_revision may be NULL. */
int deploy(struct session *session, const struct deployment *deployment, int64_t *ret_revision,
           struct error *err);
