/* trigger_types.h: the TriggerTypes that are registered, and those that come with the program.
 *
 * The latter have status.installed. It turns false if the type's files go while triggers use it. */
#pragma once

#include "controller/built_in.h"

/* Brings the stored types in line with the installed kaon-trigger-TYPE.yaml files. */
int trigger_types_install(struct installation *installation, struct error *err);

/* Reads the type that a Trigger names. Part of a plan; the caller owns *ret. */
int trigger_types_read(struct edit *edit, const json_t *trigger, json_t **ret);
