#include <sodium.h>
#include <stdio.h>

#include "base/log.h"
#include "base/log_format.h"
#include "base/shortage.h"
#include "base/text.h"
#include "cli/colour.h"
#include "cli/command.h"
#include "cli/foreign/command.h"
#include "cli/help.h"
#include "cli/output.h"

enum { EXIT_USAGE = 2 };

static int run(const struct command *command, const char **words, size_t count, struct error *err)
{
    CLEANUP(arguments_release) struct arguments arguments = {0};
    int r = arguments_parse(command, words, count, &arguments, err);
    if (r < 0)
        return r;
    if (!arguments_has(&arguments, help_flag.name))
        r = command->run(&arguments, err);
    else if (command->help)
        r = command->help(&arguments, err);
    else
        help_print(command);
    if (r == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        return error_say(err, -EIO, "cannot write the output");
    return r;
}

int main(int argc, char **argv)
{
    shortage_guard_json();
    if (sodium_init() < 0) {
        note_error("cannot start libsodium");
        return EXIT_FAILURE;
    }
    const char *const *typed = (const char *const *)argv;
    for (int i = 0; i < MIN(argc, 2); i++) {
        /* Another platform's program is named by a link to this one, or by the first word. */
        const struct foreign_command *program = foreign_program_find(i ? argv[i] : basename(*argv));
        if (program)
            return foreign_program_run(program, typed + i + 1, (size_t)(argc - i - 1));
    }

    struct error err = {""};
    if (argc < 2) {
        run(&help_command, NULL, 0, &err);
        return EXIT_USAGE;
    }

    /* A copy, so that ps goes on showing what was typed. */
    size_t count = (size_t)argc - 1, used = 0;
    AUTO_FREE const char **words =
        memcpy(xcalloc(count, sizeof *words), argv + 1, count * sizeof *words);

    const struct command *command = NULL;
    int r = command_take(words, count, &command, &used, &err);
    if (r == 0)
        r = run(command, words + used, count - used, &err);
    if (r == 0)
        return EXIT_SUCCESS;

    if (*err.message && log_is_json())
        log_error("%s", err.message);
    else if (*err.message)
        note_error("%s", err.message);
    if (r != WRONG_USAGE)
        return EXIT_FAILURE;
    const char *topic = command && command != &help_command ? command->name : "";
    note("See \"kaon help%s%s\".", *topic ? " " : "", topic);
    return EXIT_USAGE;
}
