/* function_verbs.h: calling a function, and reading its log and its code. */
#pragma once

#include "cli/foreign/command.h"

extern const struct foreign_command function_test_verb, function_log_verb, function_get_verb;
