#include <sodium.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/foreign/command.h"
#include "cli/output.h"

enum { EXIT_USAGE = 2 };

/* People also write "kaon -n shop get functions". Moves such flags to the end. */
static void put_command_first(const char **words, size_t count)
{
    for (size_t moved = 0; moved + 2 < count; moved += 2) {
        const char *flag = words[0], *value = words[1];
        if (!text_equal(flag, "-n") && !text_equal(flag, "--namespace") &&
            !text_equal(flag, "--data"))
            return;
        memmove(words, words + 2, (count - 2) * sizeof *words);
        words[count - 2] = flag;
        words[count - 1] = value;
    }
}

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
    if (sodium_init() < 0) {
        note("kaon: cannot start libsodium");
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
    put_command_first(words, count);

    const struct command *command = NULL;
    int r = command_find(words, count, &command, &used, &err);
    if (r == 0)
        r = run(command, words + used, count - used, &err);
    if (r == 0)
        return EXIT_SUCCESS;

    if (*err.message)
        note("kaon: %s", err.message);
    if (r != WRONG_USAGE)
        return EXIT_FAILURE;
    note("See \"kaon help%s%s\".", command ? " " : "", command ? command->name : "");
    return EXIT_USAGE;
}
