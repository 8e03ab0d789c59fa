/* recipe.h: what a workload's containers are made from, beside its revision: the runtime, the
 * concurrency, and the values of its secrets and configs. When one changes, they are replaced. */
#pragma once

#include "executor/state.h"

/* From the watch. */
void recipe_put_runtime(struct executor *executor, json_t *object);
void recipe_remove_runtime(struct executor *executor, const char *namespace, const char *name);

/* Brings workload->recipe up to date, if it is marked as needing it. True if that changed it. */
bool recipe_refresh(struct workload *workload);

bool recipe_can_fork(const struct workload *workload);

/* The files for a container_order. -EAGAIN while they are on their way; any other error means that
 * no container can be made. */
int recipe_collect(const struct workload *workload, json_t **ret_files, struct error *err);

void recipe_release(struct workload *workload);
