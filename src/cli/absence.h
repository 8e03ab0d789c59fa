/* absence.h: what to say when the object or file that the user named is not there. */
#pragma once

#include "cli/session.h"

/* The name in that namespace that was most likely meant, or NULL. The caller frees it. */
char *absence_nearest(struct session *session, struct reference reference);

/* Returns result. If that is -ENOENT for want of the object, adds to err what to do next. */
int absence_explain(struct session *session, struct reference reference, int result,
                    struct error *err);

/* session_get, with that explanation. */
int absence_get(struct session *session, struct reference reference, json_t **ret,
                struct error *err);

/* Says that a list of the kind is empty, and where there are some or what makes one. */
void absence_note_empty(struct session *session, const struct kind *kind);

/* Returns result. If that is -ENOENT, adds to err the nearest name in the path's folder. */
int absence_explain_file(const char *path, int result, struct error *err);

/* Adds "; advice" to err, unless advice is NULL. */
void error_advise(struct error *err, const char *advice);

/* The same with 'did you mean "name"?'. */
void error_suggest(struct error *err, const char *name);
