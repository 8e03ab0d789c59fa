/* activity.h: prints the executor's report on one function. */
#pragma once

#include "base/json.h"

/* Instances, what is frozen, and the latest scaling decisions, starts and failures. */
void activity_print(const json_t *activity);

/* Prints an array of texts under a heading, unless it is empty. */
void print_list(const char *heading, const json_t *texts);
