/* route.h: the part of `kaon fission httptrigger` that `function create` shares. */
#pragma once

#include "cli/foreign/command.h"

/* --url, --prefix and --method. */
extern const struct foreign_flag route_match_flags[];

/* Makes an HTTPTrigger match what those flags say. Fails if that leaves it without a path. */
int route_apply_match(const struct arguments *arguments, json_t *route, struct error *err);
