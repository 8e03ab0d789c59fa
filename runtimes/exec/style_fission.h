/* style_fission.h: runs a program as Fission's binary environment does. */
#pragma once

#include "native/command.h"
#include "native/event.h"

/* Finds the entry point, and sets the variables that every run shares. May fail the load. */
struct command fission_prepare(const json_t *load);

/* Adds the variables of one request to a JSON object. */
void fission_describe_request(json_t *variables, struct arena *arena, const json_t *load,
                              const struct kaon_event *event);

/* A program cannot name its output's type, so pages and pictures are told by how they begin. NULL
 * for anything else. */
const char *fission_recognize_output(struct slice output);
