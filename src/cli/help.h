/* help.h: what help and the man pages say of commands, all made from their tables. */
#pragma once

#include "cli/command.h"

/* The title of the part of the list that begins with this command; NULL if none does. */
const char *help_heading_before(const struct command *command);

/* What follows the command's name, such as "[PATH] [FLAGS]". The caller frees it. */
char *help_synopsis(const struct command *command);

/* Such as "kaon topics list|purge"; NULL if it is alone in its group. The caller frees it. */
char *help_describe_group(const struct command *member);

void help_print(const struct command *command);
