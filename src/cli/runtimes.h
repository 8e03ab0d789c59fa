/* runtimes.h: what the Runtime objects of a server say. No language is known here by name. */
#pragma once

#include "cli/session.h"

/* The Runtimes that functions of a namespace can use, as an object by name. The caller owns it. */
int runtimes_fetch(struct session *session, const char *namespace, json_t **ret, struct error *err);

/* The same, each as functions of that style see it. The caller owns the result. */
json_t *runtimes_for_style(const json_t *runtimes, const char *style);

/* Lends the named one, or says which there are. */
int runtimes_find(const json_t *runtimes, const char *name, const json_t **ret, struct error *err);

/* Fails, saying which it has, unless the runtime has that style. NULL is the default one. */
int runtime_check_style(const json_t *runtime, const char *style, struct error *err);

/* Whether the name of file ends in one of the runtime's extensions. */
bool runtime_takes_file(const json_t *runtime, const char *file);

/* Appends the ignore rules for what a build of the folder at path would make anew. */
void runtime_append_ignored(struct buffer *rules, const json_t *runtime, const char *path);

/* The same for all of them, while it is not known which one runs it. */
void runtimes_append_ignored(struct buffer *rules, const json_t *runtimes, const char *path);
