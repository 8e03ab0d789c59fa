/* inputs.h: the secrets and configs that revisions name.
 *
 * The watch tells when one changes. Its values are fetched when a start first needs them, and kept
 * until then. A workload that has subscribed is touched at both moments. */
#pragma once

#include "executor/state.h"

/* object is a Secret or a Config. */
void inputs_put(struct executor *executor, const json_t *object);
void inputs_remove(struct executor *executor, const char *kind, const char *namespace,
                   const char *name);

void inputs_subscribe(struct workload *workload);
void inputs_unsubscribe(struct workload *workload);

/* Appends text that changes whenever a value does. */
void inputs_append_versions(const struct workload *workload, struct buffer *out);

/* The files for a container_order, which the caller owns. -EAGAIN while values are on their way,
 * and -ENOENT if an input does not exist. */
int inputs_collect(const struct workload *workload, json_t **ret_files, struct error *err);
