#include "cli/completion/completion.h"

#include "base/text.h"
#include "cli/completion/offers.h"
#include "cli/completion/scripts.h"
#include "cli/mistakes.h"
#include "cli/output.h"

#define SHELLS "bash|zsh|fish"

static int print_script(const struct arguments *arguments, struct error *err)
{
    const char *shell = arguments->words[0];
    int r = choice_check("the shell", SHELLS, shell, err);
    if (r < 0)
        return r;
    const char *unless_bash = text_equal(shell, "zsh") ? SCRIPT_ZSH : SCRIPT_FISH;
    print("%s", text_equal(shell, "bash") ? SCRIPT_BASH : unless_bash);
    return 0;
}

const struct command completion_command = {
    .name = "completion",
    .operands = SHELLS,
    .least_words = 1,
    .most_words = 1,
    .summary = "Print the script that lets a shell complete commands and names",
    .details = "  In ~/.bashrc:                    source <(kaon completion bash)\n"
               "  In ~/.zshrc, after compinit:     source <(kaon completion zsh)\n"
               "  In ~/.config/fish/config.fish:   kaon completion fish | source",
    .example = "kaon completion bash",
    .run = print_script,
};

static void offer_flags(struct offers *offers)
{
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag(offers->command, i)); i++) {
        AUTO_FREE char *word = xasprintf("--%s", flag->name);
        offer_word(offers, slice_of(word), flag->help);
    }
}

/* How help writes the operand at index. The last one stands for any that follow it. */
static struct slice operand_at(const struct command *command, size_t index)
{
    struct slice rest = slice_of(index < command->most_words ? command->operands : "");
    struct slice operand = slice_split(&rest, ' ');
    for (size_t i = 0; i < index && rest.length; i++)
        operand = slice_split(&rest, ' ');
    return operand;
}

/* The flag that word is the whole of, if its value is still to come. */
static const struct flag *awaits_value(const struct command *command, struct slice word)
{
    bool is_long = slice_starts_with(word, SLICE("--"));
    bool is_short = word.length == 2 && word.data[0] == '-';
    const struct flag *flag = is_long || is_short ? command_flag_spelled(command, word) : NULL;
    return flag && flag->value ? flag : NULL;
}

/* words stand between the command's name and the word at the cursor. pending is the flag whose
 * value that word is, or NULL. */
static void offer_arguments(struct offers *offers, const char *const *words, size_t count,
                            const struct flag *pending)
{
    struct command unfinished = *offers->command;
    unfinished.least_words = 0;
    CLEANUP(arguments_release) struct arguments arguments = {0};
    struct error ignored;
    if (arguments_parse(&unfinished, words, count, &arguments, &ignored) < 0)
        return;
    offers->arguments = &arguments;

    const char *sign = strchr(offers->typed, '=');
    if (!pending && sign && offers->typed[0] == '-') {
        size_t length = (size_t)(sign - offers->typed);
        pending = awaits_value(offers->command, (struct slice){offers->typed, length});
        offers->lead = (struct slice){offers->typed, length + 1};
        offers->typed = sign + 1;
    }
    if (pending)
        offer_values(offers, slice_of(pending->value));
    else if (offers->typed[0] == '-' || offers->command->most_words == 0)
        offer_flags(offers);
    else if (!offers->lead.length)
        offer_values(offers, operand_at(offers->command, arguments.word_count));
    offers->arguments = NULL;
}

/* words are all that stand between "kaon" and the word at the cursor. */
static void offer_after(struct offers *offers, const char **words, size_t count)
{
    const char *last = count ? words[count - 1] : "";
    size_t leading = command_count_leading(words, count), used;
    struct error ignored;
    if (leading == count) {
        /* The cursor may be at the value of a leading flag, all of which "status" has. */
        const struct flag *pending = awaits_value(&status_command, slice_of(last));
        offers->command = &status_command;
        if (pending)
            offer_arguments(offers, words, count - 1, pending);
        else
            offer_commands(offers, NULL);
    } else if (command_take(words, count, &offers->command, &used, &ignored) == 0) {
        const struct flag *pending = awaits_value(offers->command, slice_of(last));
        size_t whole = pending ? count - 1 : count;
        offer_arguments(offers, words + used, whole - used, pending);
    } else if (leading + 1 == count) {
        offer_commands(offers, last);
    }
}

static int complete(const struct arguments *arguments, struct error *err)
{
    (void)err;
    static const char *const path_names[] = {
        [PATHS_NONE] = "words", [PATHS_FOLDERS] = "folders", [PATHS_ALL] = "files"};
    size_t count = arguments->word_count - 1;
    AUTO_JSON json_t *words = json_object();
    struct offers offers = {.typed = arguments->words[count], .words = words};
    offer_after(&offers, arguments->words, count);
    session_close(&offers.session);

    print("%s", path_names[offers.paths]);
    const char *word;
    json_t *description;
    json_object_foreach(words, word, description)
        print("%s%s%s", word, json_string_length(description) ? "\t" : "",
              json_string_value(description));
    return 0;
}

const struct command complete_command = {
    .name = "complete",
    .operands = "-- WORD...",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .details =
        "For the scripts of \"kaon completion\". The last word is the one at the cursor. The\n"
        "first line printed is files, folders or words. Each further one is an offer, and\n"
        "after a tab its description.",
    .run = complete,
};
