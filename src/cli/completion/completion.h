/* completion.h: the shells' scripts know no command. For each Tab they run `kaon complete`. */
#pragma once

#include "cli/command.h"

extern const struct command completion_command, complete_command;
