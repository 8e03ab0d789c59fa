/* The list of commands, and the help that is made from it. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/foreign/command.h"
#include "cli/output.h"
#include "model/suggest.h"

enum { FLAG_COLUMN = 32, COMMAND_COLUMN = 21 };

const struct command *const commands[] = {
    &init_command,
    &serve_command,
    &run_command,
    &deploy_command,
    &call_command,
    &result_command,
    &logs_command,
    &status_command,
    &rollback_command,
    &cancel_command,
    &trigger_set_command,
    &trigger_types_command,
    &trigger_preview_command,
    &trigger_pause_command,
    &trigger_resume_command,
    &trigger_fire_command,
    &trigger_history_command,
    &publish_command,
    &topics_list_command,
    &topics_purge_command,
    &dead_letters_list_command,
    &dead_letters_show_command,
    &dead_letters_replay_command,
    &dead_letters_purge_command,
    &secret_set_command,
    &config_set_command,
    &get_command,
    &apply_command,
    &diff_command,
    &convert_command,
    &delete_command,
    &backup_command,
    &restore_command,
    &runtime_test_command,
    &help_command,
    &version_command,
    &role_command,
    NULL,
};

/* The first word of a command's name. */
static struct slice group_of(const struct command *command)
{
    return (struct slice){command->name, strcspn(command->name, " ")};
}

/* The second; empty if it has none. */
static const char *verb_of(const struct command *command)
{
    const char *space = strchr(command->name, ' ');
    return space ? space + 1 : "";
}

/* Such as "kaon topics list|purge"; NULL if it is alone in its group. The caller frees it. */
static char *describe_group(const struct command *member)
{
    AUTO_JSON json_t *verbs = json_array();
    for (const struct command *const *command = commands; *command; command++)
        if (slice_equal(group_of(*command), group_of(member)))
            json_array_append_new(verbs, json_string(verb_of(*command)));
    if (json_array_size(verbs) < 2)
        return NULL;
    AUTO_FREE char *choices = join(verbs, "|");
    return xasprintf("kaon %.*s %s", SLICE_ARGS(group_of(member)), choices);
}

static int refuse_verb(const char *group, const char *verb, const struct command *member,
                       struct error *err)
{
    if (member == &runtime_test_command)
        return usage_error(err, "use \"kaon runtime test NAME\" to test one, \"kaon get runtimes\" "
                                "to list them, and \"kaon apply\" to add one");

    struct suggestion suggestion = {.typed = verb};
    for (const struct command *const *command = commands; *command; command++)
        if (slice_equal(group_of(*command), group_of(member)))
            suggest_offer(&suggestion, verb_of(*command));
    AUTO_FREE char *choices = describe_group(member);
    if (choices && *verb && suggestion.best)
        return usage_error(err, "unknown command \"%s %s\"; did you mean \"%s %s\"?", group, verb,
                           group, suggestion.best);
    if (!text_equal(verb_of(member), "set"))
        return usage_error(err, "use \"%s\"", choices);
    return usage_error(err, "use \"%s%s\", or \"kaon get %ss\" or \"kaon delete %s NAME\"",
                       choices ? "" : "kaon ", choices ?: member->name, group, group);
}

static int refuse_command(const char *word, struct error *err)
{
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

    const struct command *leader = NULL;
    for (const struct command *const *command = commands; *command; command++) {
        if (!slice_equal(group_of(*command), slice_of(first)))
            continue;
        leader = leader ?: *command;
        if (*second && text_equal(verb_of(*command), second)) {
            *ret = *command;
            *ret_used = 2;
            return 0;
        }
    }
    if (!leader)
        return refuse_command(first, err);
    if (*verb_of(leader) && !any_of_group && !asks_for_help(second))
        return refuse_verb(first, second, leader, err);
    *ret = leader;
    *ret_used = 1;
    return 0;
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
    AUTO_FREE char *group = describe_group(command);
    if (group)
        print("\nSee also: %s", group);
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
          "\"kaon help COMMAND\" shows a command's flags.\n"
          "\"kaon fission\" and \"kaon kubeless\" take those platforms' commands.\n\n"
          "Example:\n  kaon deploy hello.py --route /hello");
}

static int run_help(const struct arguments *arguments, struct error *err)
{
    if (arguments->word_count == 0) {
        print_overview();
        return 0;
    }
    const struct foreign_command *program = foreign_program_find(arguments->words[0]);
    if (program) {
        const char *words[] = {"help", arguments_word(arguments, 1)};
        return foreign_program_run(program, words, arguments->word_count) ? error_reported(err) : 0;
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
