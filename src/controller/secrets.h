/* secrets.h: Secrets, whose values are sealed before they reach the store, and Configs. */
#pragma once

#include "controller/edit.h"

/* Answers with the Secret and its values. For roles only. */
void secrets_get_data(const struct call *call);

/* The spec, with its values, of a Secret in the edit's namespace. The caller owns *ret, which is
 * NULL if there is no such Secret. */
int secrets_read(struct edit *edit, const char *name, json_t **ret);
