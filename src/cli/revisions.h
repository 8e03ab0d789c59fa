/* revisions.h: a function's revisions, as commands name and show them. */
#pragma once

#include "cli/session.h"

/* The API's path for the one with that number. The caller frees it. */
char *revision_path(const json_t *function, int64_t number);

/* The caller owns *ret. */
int revision_fetch(struct session *session, const json_t *function, int64_t number, json_t **ret,
                   struct error *err);

/* Reads "3", or "bill@3" as lists show it, for the function of that name. */
int revision_parse(const char *name, const char *word, int64_t *ret, struct error *err);

/* "queued", "building", "built", "failed" or "cancelled"; empty if it needs no build. */
const char *build_state(const json_t *revision);

/* outcome_name's word for a function, or "building" while its latest revision is not built. */
const char *function_state(const json_t *function, const json_t *latest);

/* The latest revision of a function that has no outcome yet; otherwise, or if it cannot be had,
 * NULL. The caller owns it. */
json_t *revision_awaited(struct session *session, const json_t *function);
