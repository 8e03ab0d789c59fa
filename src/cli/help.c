#include "cli/help.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/foreign/command.h"
#include "cli/output.h"

enum { FLAG_COLUMN = 36, COMMAND_COLUMN = 23, NARROWEST = 60, WIDEST_PROSE = 90 };

const char *help_heading_before(const struct command *command)
{
    static const struct {
        const struct command *first;
        const char *title;
    } parts[] = {
        {&init_command, "Getting started"}, {&result_command, "Results, logs and state"},
        {&rollback_command, "Releases"},    {&trigger_set_command, "Triggers"},
        {&publish_command, "Events"},       {&secret_set_command, "Secrets, configs and manifests"},
        {&login_command, "Access"},         {&backup_command, "Looking after a server"},
        {&help_command, "This program"},
    };
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (parts[i].first == command)
            return parts[i].title;
    return NULL;
}

char *help_synopsis(const struct command *command)
{
    const char *operands = command->operands ?: "", *flags = command->flags[0] ? "[FLAGS]" : "";
    return xasprintf("%s%s%s", operands, *operands && *flags ? " " : "", flags);
}

char *help_describe_group(const struct command *member)
{
    AUTO_JSON json_t *verbs = json_array();
    for (const struct command *const *command = commands; *command; command++)
        if (slice_equal(command_group(*command), command_group(member)))
            json_array_append_new(verbs, json_string(command_verb(*command)));
    if (json_array_size(verbs) < 2)
        return NULL;
    AUTO_FREE char *choices = join(verbs, "|");
    return xasprintf("kaon %.*s %s", SLICE_ARGS(command_group(member)), choices);
}

/* Layout. Help is ASCII, so a byte is a column. */

/* SIZE_MAX where lines are left as they are: in a pipe, or if wrapping could not help. */
static size_t screen_width(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col >= NARROWEST ? size.ws_col : SIZE_MAX;
}

/* Takes as many words as fit, and one at least. */
static struct slice take_line(struct slice *rest, size_t width)
{
    struct slice line = *rest;
    if (line.length > width) {
        const char *space = memrchr(line.data, ' ', width + 1);
        space = space ?: memchr(line.data, ' ', line.length);
        line.length = space ? (size_t)(space - line.data) : line.length;
    }
    *rest = slice_skip(*rest, line.length + 1);
    return line;
}

/* term, with text beside it from that column on. */
static void print_entry(const char *term, size_t column, const char *text)
{
    AUTO_FREE char *lead = xasprintf("  %s", term);
    if (strlen(lead) + 2 > column) {
        print("%s", lead);
        *lead = '\0';
    }
    for (struct slice rest = slice_of(text); rest.length; *lead = '\0') {
        struct slice line = take_line(&rest, screen_width() - column);
        print("%-*s%.*s", (int)column, lead, SLICE_ARGS(line));
    }
}

/* Breaks the lines anew for a narrow terminal, unless they are indented like a table. */
static void print_prose(const char *text)
{
    print("%s", "");
    if (screen_width() >= WIDEST_PROSE || text[0] == ' ') {
        print("%s", text);
        return;
    }
    AUTO_FREE char *words = xstrdup(text);
    for (char *end = words; (end = strchr(end, '\n'));)
        *end = ' ';
    for (struct slice rest = slice_of(words); rest.length;) {
        struct slice line = take_line(&rest, screen_width());
        print("%.*s", SLICE_ARGS(line));
    }
}

static void print_heading(const char *title)
{
    print("%s", "");
    print_in(TONE_STRONG, "%s:", title);
}

/* Pages */

static void print_flag(const struct flag *flag)
{
    AUTO_BUFFER struct buffer spelling = {0};
    if (flag->letter)
        buffer_printf(&spelling, "-%c, ", flag->letter);
    buffer_printf(&spelling, "%s--%s", flag->letter ? "" : "    ", flag->name);
    if (flag->value)
        buffer_printf(&spelling, " %s%s", flag->value, flag->repeats ? "..." : "");
    print_entry(buffer_string(&spelling), FLAG_COLUMN, flag->help);
}

void help_print(const struct command *command)
{
    AUTO_FREE char *synopsis = help_synopsis(command);
    print("Usage: kaon %s%s%s", command->name, *synopsis ? " " : "", synopsis);
    if (command->summary)
        print("\n%s.", command->summary);
    if (command->details)
        print_prose(command->details);

    print_heading("Flags");
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag(command, i)); i++)
        print_flag(flag);
    AUTO_FREE char *group = help_describe_group(command);
    if (group)
        print("\nSee also: %s", group);
    if (command->example) {
        print_heading("Example");
        print("  %s", command->example);
    }
}

static void print_group(const struct command *leader)
{
    struct slice group = command_group(leader);
    print("Usage: kaon %.*s COMMAND [ARGUMENTS] [FLAGS]", SLICE_ARGS(group));
    print_heading("Commands");
    for (const struct command *const *command = commands; *command; command++)
        if (slice_equal(command_group(*command), group))
            print_entry((*command)->name, COMMAND_COLUMN, (*command)->summary);
    print("\n\"kaon help %s\" shows one command's flags.", leader->name);
}

static void print_overview(void)
{
    print("Kaon runs functions.\n\nUsage: kaon COMMAND [ARGUMENTS] [FLAGS]");
    for (const struct command *const *command = commands; *command; command++) {
        if (help_heading_before(*command))
            print_heading(help_heading_before(*command));
        if ((*command)->summary)
            print_entry((*command)->name, COMMAND_COLUMN, (*command)->summary);
    }
    print_prose(
        "Commands find the local server through its data folder: $KAON_DATA, by default\n"
        "~/.local/share/kaon. \"kaon login\", or $KAON_URL and $KAON_TOKEN, name a remote one.\n"
        "\"kaon help COMMAND\" shows a command's flags.\n"
        "\"kaon fission\" and \"kaon kubeless\" take those platforms' commands.");
    print_heading("Example");
    print("  kaon deploy hello.py --route /hello");
}

static int run_help(const struct arguments *arguments, struct error *err)
{
    const char *first = arguments_word(arguments, 0), *second = arguments_word(arguments, 1);
    if (!first) {
        print_overview();
        return 0;
    }
    const struct foreign_command *program = foreign_program_find(first);
    if (program) {
        const char *words[] = {"help", second};
        return foreign_program_run(program, words, arguments->word_count) ? error_reported(err) : 0;
    }

    const struct command *leader = command_leader(first);
    AUTO_FREE char *group = leader ? help_describe_group(leader) : NULL;
    if (group && !second) {
        print_group(leader);
        return 0;
    }
    const struct command *command = leader;
    size_t used;
    int r = group || !leader
                ? command_find(arguments->words, arguments->word_count, &command, &used, err)
                : 0;
    if (r == 0)
        help_print(command);
    return r;
}

/* "kaon trigger --help" comes here too. */
static int help_on_help(const struct arguments *arguments, struct error *err)
{
    if (arguments->word_count > 0)
        return run_help(arguments, err);
    help_print(&help_command);
    return 0;
}

const struct command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .most_words = 2,
    .summary = "Show the commands, or one command's flags",
    .example = "kaon help deploy",
    .run = run_help,
    .help = help_on_help,
};
