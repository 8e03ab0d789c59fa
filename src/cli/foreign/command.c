#include "cli/foreign/command.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/foreign/line.h"
#include "cli/output.h"

static const struct foreign_command *const programs[] = {
    &fission_program,
    &kubeless_program,
};

const struct foreign_command *foreign_program_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(programs); i++)
        if (text_equal(programs[i]->name, name))
            return programs[i];
    return NULL;
}

static int run(const struct foreign_line *line, struct error *err)
{
    const struct foreign_command *verb = foreign_line_command(line);
    if (verb->run)
        return verb->run(&line->arguments, err);
    return verb->run_on(line->path[line->depth - 2]->subject, &line->arguments, err);
}

int foreign_program_run(const struct foreign_command *program, const char *const *words,
                        size_t count)
{
    CLEANUP(foreign_line_release) struct foreign_line line = {.path = {program}, .depth = 1};
    struct error err = {""};
    int r = foreign_line_read(&line, words, count, &err);
    if (r == 0 && line.wants_help)
        foreign_line_print_help(&line);
    else if (r == 0)
        r = run(&line, &err);
    if (r == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        r = error_say(&err, -EIO, "cannot write the output");
    if (r == 0)
        return EXIT_SUCCESS;

    if (*err.message)
        note_error("%s", err.message);
    AUTO_FREE char *name = foreign_line_name(&line);
    if (r == WRONG_USAGE)
        note("See \"kaon %s --help\".", name);
    /* The originals have no status of their own for wrong usage. */
    return EXIT_FAILURE;
}

bool arguments_switch(const struct arguments *arguments, const char *name)
{
    return text_equal(arguments_value(arguments, name, NULL), "true");
}

json_t *arguments_list(const struct arguments *arguments, const char *name)
{
    json_t *values = json_array();
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (text_equal(arguments->flags[i].flag->name, name))
            json_array_append_new(values, json_text(slice_of(arguments->flags[i].value)));
    return values;
}

int arguments_require(const struct arguments *arguments, const char *name, const char **ret,
                      struct error *err)
{
    const char *value = arguments_value(arguments, name, "");
    if (!*value)
        return usage_error(err, "--%s is required", name);
    *ret = value;
    return 0;
}
