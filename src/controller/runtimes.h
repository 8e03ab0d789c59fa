/* runtimes.h: the built-in Runtimes, and what a Runtime decides about a function. */
#pragma once

#include "controller/built_in.h"

/* Stores each FOLDER/NAME/runtime.yaml as the settings patch it, unless the user has changed the
 * stored one. */
int runtimes_install(struct installation *installation, const char *folder, struct error *err);

/* Reads the Runtime that a Function's spec names. Part of a plan; the caller owns *ret. */
int runtimes_read(struct edit *edit, const json_t *spec, json_t **ret);

/* Fills in the handler and style of a Revision's spec, and checks the style. */
int runtimes_resolve(const json_t *runtime, json_t *spec, struct fault *fault);

/* The file in which the spec's handler is looked for. The caller frees *ret. */
int runtimes_name_file(const json_t *runtime, const json_t *spec, char **ret, struct fault *fault);

/* Whether it comes with the program, and its spec is still the one that was installed. */
bool runtimes_is_built_in(const json_t *runtime);
