/* `kaon fission`: its nouns, and the flags that all of them take. */
#include "cli/foreign/command.h"

static const struct foreign_flag global_flags[] = {
    {{"namespace", "NAME", "The namespace", .letter = 'n'}},
    {{0}},
};

const struct foreign_command fission_program = {
    .name = "fission",
    .summary = "Take Fission's commands",
    .flags = {global_flags},
    .commands = (const struct foreign_command *const[]){NULL},
};
