/* lookup.h: reading the store outside a transaction. */
#pragma once

#include "controller/state.h"
#include "model/kind.h"
#include "store/store.h"

/* For the controller's start: runs the loop until the page, which the caller releases, is here. */
int lookup_now(struct controller *controller, const struct store_range *range,
               struct store_page *ret, struct error *err);

/* From a function's name to its uid, by which logs and the executor know it. */
void lookup_function(struct store *store, const char *namespace, const char *name,
                     store_done_fn *done, void *arg);

/* Takes the uid, which the caller frees, from that result. A failure is explained in the result. */
int lookup_uid(struct store_result *result, const char *namespace, const char *name, char **ret);

/* Explains that an object does not exist. Returns -ENOENT. */
int lookup_report_missing(const struct kind *kind, const char *namespace, const char *name,
                          struct error *err);
