/* serve.h: what `kaon serve` and `kaon run` have in common. */
#pragma once

#include "cli/command.h"

#define DEFAULT_LISTEN "127.0.0.1:8080"

extern const struct flag server_flags[];
