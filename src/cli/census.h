/* census.h: a quick look at what the server has, for hints and completion. Neither is worth a wait
 * or an error, so each call gives what came in time, which may be nothing. The caller owns the
 * arrays. */
#pragma once

#include "cli/session.h"

/* The items of the list at path. */
json_t *census_of_path(struct session *session, const char *path);

/* The objects of a kind, in all of the token's namespaces. */
json_t *census_of_kind(struct session *session, const struct kind *kind);
