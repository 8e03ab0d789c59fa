/* The list of commands, and the help that is made from it. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "model/suggest.h"

enum { FLAG_COLUMN = 30, COMMAND_COLUMN = 21 };

const struct command *const commands[] = {
    &init_command,
    &serve_command,
    &run_command,
    &deploy_command,
    &call_command,
    &logs_command,
    &status_command,
    &rollback_command,
    &cancel_command,
    &trigger_set_command,
    &trigger_pause_command,
    &trigger_resume_command,
    &secret_set_command,
    &config_set_command,
    &get_command,
    &apply_command,
    &diff_command,
    &delete_command,
    &runtime_test_command,
    &help_command,
    &version_command,
    &role_command,
    NULL,
};

static int refuse_command(const char *word, const struct command *of_group, struct error *err)
{
    if (of_group == &runtime_test_command)
        return usage_error(err, "use \"kaon runtime test NAME\" to test one, \"kaon get runtimes\" "
                                "to list them, and \"kaon apply\" to add one");
    if (of_group)
        return usage_error(err,
                           "use \"kaon %s\" to create or change one, and \"kaon get %ss\" or "
                           "\"kaon delete %s NAME\" for the rest",
                           of_group->name, word, word);

    struct suggestion suggestion = {.typed = word};
    char groups[ARRAY_LEN(commands)][COMMAND_COLUMN];
    for (size_t i = 0; commands[i]; i++) {
        text_copy(groups[i], sizeof groups[i], commands[i]->name);
        *strchrnul(groups[i], ' ') = '\0';
        if (commands[i]->summary)
            suggest_offer(&suggestion, groups[i]);
    }
    if (suggestion.best)
        return usage_error(err, "unknown command \"%s\"; did you mean \"%s\"?", word,
                           suggestion.best);
    return usage_error(err, "unknown command \"%s\"", word);
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

/* With any_of_group, the first word of a command of two is enough. */
static int find(const char *const *words, size_t count, bool any_of_group,
                const struct command **ret, size_t *ret_used, struct error *err)
{
    const char *first = words[0], *second = count > 1 ? words[1] : "";
    if (asks_for_help(first) || text_equal(first, "--version"))
        first = asks_for_help(first) ? help_command.name : version_command.name;

    const struct command *of_group = NULL;
    for (const struct command *const *command = commands; *command; command++) {
        struct slice rest = slice_of((*command)->name);
        if (!slice_equal(slice_split(&rest, ' '), slice_of(first)))
            continue;
        of_group = *command;
        bool both = rest.length && slice_equal(rest, slice_of(second));
        if (both || !rest.length || any_of_group || asks_for_help(second)) {
            *ret = *command;
            *ret_used = both ? 2 : 1;
            return 0;
        }
    }
    return refuse_command(first, of_group, err);
}

int command_find(const char *const *words, size_t count, const struct command **ret,
                 size_t *ret_used, struct error *err)
{
    return find(words, count, false, ret, ret_used, err);
}

static void print_flag(const struct flag *flag)
{
    AUTO_BUFFER struct buffer spelling = {0};
    if (flag->letter)
        buffer_printf(&spelling, "-%c, ", flag->letter);
    buffer_printf(&spelling, "%s--%s", flag->letter ? "" : "    ", flag->name);
    if (flag->value)
        buffer_printf(&spelling, " %s%s", flag->value, flag->repeats ? "..." : "");
    print("  %-*s  %s", FLAG_COLUMN, buffer_string(&spelling), flag->help);
}

void help_print(const struct command *command)
{
    const char *operands = command->operands ? command->operands : "";
    print("Usage: kaon %s%s%s%s", command->name, *operands ? " " : "", operands,
          command->flags[0] ? " [FLAGS]" : "");
    if (command->summary)
        print("\n%s.", command->summary);
    if (command->details)
        print("\n%s", command->details);

    print("\nFlags:");
    for (size_t i = 0; i < ARRAY_LEN(command->flags); i++)
        for (const struct flag *flag = command->flags[i]; flag && flag->name; flag++)
            print_flag(flag);
    print_flag(&help_flag);
    if (command->example)
        print("\nExample:\n  %s", command->example);
}

static void print_overview(void)
{
    print("Kaon runs functions.\n\nUsage: kaon COMMAND [ARGUMENTS] [FLAGS]\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            print("  %-*s%s", COMMAND_COLUMN, (*command)->name, (*command)->summary);
    print("\nCommands find the local server through its data folder: $KAON_DATA, by default\n"
          "~/.local/share/kaon. $KAON_URL and $KAON_TOKEN name a remote one.\n"
          "\"kaon help COMMAND\" shows a command's flags.\n\n"
          "Example:\n  kaon deploy hello.py --route /hello");
}

static int run_help(const struct arguments *arguments, struct error *err)
{
    if (arguments->word_count == 0) {
        print_overview();
        return 0;
    }
    const struct command *command = NULL;
    size_t used;
    int r = find(arguments->words, arguments->word_count, true, &command, &used, err);
    if (command)
        help_print(command);
    return r;
}

const struct command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .most_words = 2,
    .summary = "Show the commands, or one command's flags",
    .example = "kaon help deploy",
    .run = run_help,
};

static int run_version(const struct arguments *arguments, struct error *err)
{
    (void)arguments;
    (void)err;
    print("kaon " KAON_VERSION);
    return 0;
}

const struct command version_command = {
    .name = "version",
    .summary = "Show this program's version",
    .example = "kaon version",
    .run = run_version,
};
