/* lookup.h: from a function's name to its uid, by which logs and the executor know it. */
#pragma once

#include "model/kind.h"
#include "store/store.h"

void lookup_function(struct store *store, const char *namespace, const char *name,
                     store_done_fn *done, void *arg);

/* Takes the uid, which the caller frees, from that result. A failure is explained in the result. */
int lookup_uid(struct store_result *result, const char *namespace, const char *name, char **ret);

/* Explains that an object does not exist. Returns -ENOENT. */
int lookup_report_missing(const struct kind *kind, const char *namespace, const char *name,
                          struct error *err);
