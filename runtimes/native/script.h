/* script.h: what kind of program a file is, and what it takes to run it. These block. */
#pragma once

#include "base/json.h"

/* Whether it is a compiled program, starts with #!, or has the extension of a known language. */
bool script_is_runnable(const char *path);

/* Appends to words, a JSON array, the command that runs the file: any interpreter, then its full
 * path. Fails, naming it, if an interpreter is missing. */
int script_append_command(const char *path, json_t *words, struct error *err);

/* The full path of a program on PATH, which the caller frees, or NULL. */
char *script_find_program(const char *name);
