/* manifests_import.h: turns the foreign objects among manifests into items. */
#pragma once

#include "cli/manifests.h"

/* Reads import_flags from arguments, and prints remarks and faults at their lines. With a session,
 * which may be NULL, objects can refer to those imported before, and obsolete gains the stored
 * objects that they no longer make. prune is the selector of what is about to go, or NULL. */
int manifests_import(struct manifests *manifests, struct session *session,
                     const struct arguments *arguments, const char *prune, json_t *obsolete,
                     struct error *err);
