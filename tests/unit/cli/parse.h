/* parse.h: command lines for tests. */
#pragma once

#include "cli/command.h"

#define AUTO_ARGUMENTS CLEANUP(arguments_release)

#define PARSE(command, ret, err, ...)                       \
    arguments_parse(command, (const char *[]){__VA_ARGS__}, \
                    sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *), ret, err)
