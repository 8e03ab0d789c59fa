/* trigger_types.h: what TriggerTypes say. No type's keys are known here by name. */
#pragma once

#include "cli/session.h"

/* The TriggerType of that name, which the caller owns; NULL if it cannot be had. */
json_t *trigger_type_fetch(struct session *session, const char *name);

/* The types that are installed beside this program, as an array that the caller owns. */
int trigger_types_installed(json_t **ret, struct error *err);

/* The help of `kaon trigger set`, with the keys of --type if that is given. */
int trigger_set_help(const struct arguments *arguments, struct error *err);
