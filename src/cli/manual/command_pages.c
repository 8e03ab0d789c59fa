/* kaon(1), and a page for each command. */
#include "base/text.h"
#include "cli/help.h"
#include "cli/manual/manual.h"
#include "cli/manual/roff.h"

struct term {
    const char *name, *meaning;
};

static const struct term variables[] = {
    {"KAON_DATA", "The local server's data folder, as with --data."},
    {"KAON_URL, KAON_TOKEN", "A remote server's API, and the token for it."},
    {"KAON_CA_FILE", "The authority behind that server's certificate, if it is a private one."},
    {"KAON_SERVER", "A server that \"kaon login\" keeps, as with --server."},
    {"NO_COLOR", "Unless it is empty, turns colour off. So does TERM=dumb. Only a terminal ever\n"
                 "gets colour."},
    {0},
};

static const struct term files[] = {
    {"~/.local/share/kaon", "The data folder, unless another is named."},
    {"~/.config/kaon/servers.json", "The servers and tokens that \"kaon login\" keeps."},
    {0},
};

static const struct term statuses[] = {
    {"0", "Success."},
    {"1", "Failure. For \"kaon call\", that is also any status from 400."},
    {"2", "Wrong usage."},
    {0},
};

char *manual_page_name(const struct command *command)
{
    const char *verb = command_verb(command);
    return xasprintf("kaon-%.*s%s%s", SLICE_ARGS(command_group(command)), *verb ? "-" : "", verb);
}

static void append_terms(struct buffer *page, const char *section, const struct term *terms)
{
    buffer_printf(page, ".SH %s\n", section);
    for (const struct term *term = terms; term->name; term++) {
        roff_text(page, ".TP\n.B", term->name);
        roff_text(page, NULL, term->meaning);
    }
}

static void append_index(struct buffer *page)
{
    buffer_append(page, SLICE(".SH COMMANDS\n"));
    for (const struct command *const *command = commands; *command; command++) {
        if (help_heading_before(*command))
            buffer_printf(page, ".SS %s\n", help_heading_before(*command));
        if (!(*command)->summary)
            continue;
        AUTO_FREE char *name = manual_page_name(*command);
        AUTO_FREE char *sentence = xasprintf("%s.", (*command)->summary);
        buffer_append(page, SLICE(".TP\n"));
        roff_link(page, name, 1, "");
        roff_text(page, NULL, sentence);
    }
}

void manual_write_overview(struct buffer *page)
{
    roff_begin(page, "kaon", 1, "Run functions on HTTP requests, schedules and messages");
    roff_text(page, ".SH SYNOPSIS\n.B kaon", "COMMAND [ARGUMENTS] [FLAGS]");
    roff_text(page, ".SH DESCRIPTION",
              "Kaon runs a function in a sandbox when an HTTP request, a schedule or a message\n"
              "arrives, scales it, and takes it back to zero.\n"
              "This one program is both the server and its client.");
    roff_text(page, ".PP",
              "Commands find the local server through its data folder.\n"
              "\"kaon login\" names a remote one.\n"
              "Results go to standard output, and progress and errors to standard error.\n"
              "Whatever prints a table takes -o json and -o yaml.\n"
              "\"kaon fission\" and \"kaon kubeless\" take those platforms' commands.");
    append_index(page);
    append_terms(page, "ENVIRONMENT", variables);
    append_terms(page, "FILES", files);
    append_terms(page, "EXIT STATUS", statuses);
    buffer_append(page, SLICE(".SH EXAMPLES\n"));
    roff_example(page, "kaon serve &\nkaon init python hello\nkaon deploy hello --route /hello\n"
                       "kaon call hello");
    buffer_append(page, SLICE(".SH SEE ALSO\n"));
    roff_link(page, SETTINGS_PAGE, 5, "");
}

static void append_flag(struct buffer *page, const struct flag *flag)
{
    buffer_append(page, SLICE(".TP\n"));
    if (flag->letter)
        buffer_printf(page, "\\fB\\-%c\\fR, ", flag->letter);
    buffer_append(page, SLICE("\\fB\\-\\-"));
    roff_append(page, slice_of(flag->name));
    if (flag->value) {
        buffer_append(page, SLICE("\\fR \\fI"));
        roff_append(page, slice_of(flag->value));
    }
    buffer_append(page, SLICE("\\fR\n"));
    AUTO_FREE char *help =
        xasprintf("%s.%s", flag->help, flag->repeats ? "\nMay be repeated." : "");
    roff_text(page, NULL, help);
}

static void append_description(struct buffer *page, const struct command *command)
{
    AUTO_FREE char *sentence = xasprintf("%s.", command->summary);
    roff_text(page, ".SH DESCRIPTION", sentence);
    if (!command->details)
        return;
    buffer_append(page, SLICE(".PP\n"));
    if (command->details[0] == ' ')
        roff_example(page, command->details);
    else
        roff_text(page, NULL, command->details);
}

static void append_relatives(struct buffer *page, const struct command *command)
{
    buffer_append(page, SLICE(".SH SEE ALSO\n"));
    for (const struct command *const *other = commands; *other; other++) {
        AUTO_FREE char *name = manual_page_name(*other);
        if (*other != command && slice_equal(command_group(*other), command_group(command)))
            roff_link(page, name, 1, ",");
    }
    bool takes_settings = command_flag_named(command, "settings") != NULL;
    roff_link(page, "kaon", 1, takes_settings ? "," : "");
    if (takes_settings)
        roff_link(page, SETTINGS_PAGE, 5, "");
}

void manual_write_command(struct buffer *page, const struct command *command)
{
    AUTO_FREE char *name = manual_page_name(command);
    AUTO_FREE char *words = xasprintf("kaon %s", command->name);
    AUTO_FREE char *synopsis = help_synopsis(command);
    roff_begin(page, name, 1, command->summary);
    roff_text(page, ".SH SYNOPSIS\n.B", words);
    if (*synopsis)
        roff_text(page, NULL, synopsis);
    append_description(page, command);

    buffer_append(page, SLICE(".SH OPTIONS\n"));
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag(command, i)); i++)
        append_flag(page, flag);
    if (command->example) {
        buffer_append(page, SLICE(".SH EXAMPLES\n"));
        roff_example(page, command->example);
    }
    append_relatives(page, command);
}
