#include <ctype.h>

#include "base/text.h"
#include "cli/command.h"
#include "model/suggest.h"

const struct flag help_flag = {"help", .help = "Show this help", .letter = 'h'};

static bool is_spelled(const struct flag *flag, struct slice spelling)
{
    if (spelling.data[1] != '-')
        return spelling.data[1] == flag->letter;
    return slice_equal(slice_skip(spelling, 2), slice_of(flag->name));
}

const struct flag *command_flag(const struct command *command, size_t index)
{
    for (size_t i = 0; i < ARRAY_LEN(command->flags); i++)
        for (const struct flag *flag = command->flags[i]; flag && flag->name; flag++)
            if (index-- == 0)
                return flag;
    return index == 0 ? &help_flag : NULL;
}

const struct flag *command_flag_spelled(const struct command *command, struct slice spelling)
{
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag(command, i)); i++)
        if (is_spelled(flag, spelling))
            return flag;
    return NULL;
}

const struct flag *command_flag_named(const struct command *command, const char *name)
{
    AUTO_FREE char *spelling = xasprintf("--%s", name);
    return command_flag_spelled(command, slice_of(spelling));
}

static int refuse_flag(const struct command *command, struct slice spelling, struct error *err)
{
    struct slice name = slice_skip(spelling, 2);
    AUTO_FREE char *typed = xasprintf("%.*s", SLICE_ARGS(name));
    struct suggestion suggestion = {.typed = typed};
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag(command, i)); i++)
        suggest_offer(&suggestion, flag->name);
    if (*typed && suggestion.best)
        return usage_error(err, "unknown flag %.*s; did you mean --%s?", SLICE_ARGS(spelling),
                           suggestion.best);
    return usage_error(err, "unknown flag %.*s", SLICE_ARGS(spelling));
}

/* Reads "--name", "--name=value", "-n" or "-nvalue", and returns whether it used up next too. */
static int read_flag(const struct command *command, const char *word, const char *next,
                     struct arguments *arguments, struct error *err)
{
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    const struct flag *flag = command_flag_spelled(command, (struct slice){word, length});
    if (!flag)
        return refuse_flag(command, (struct slice){word, length}, err);

    const char *attached = word[length] ? word + length + (word[length] == '=') : NULL;
    bool takes_next = flag->value && !attached;
    if (attached && !flag->value)
        return usage_error(err, "--%s takes no value", flag->name);
    if (takes_next && (!next || (next[0] == '-' && next[1] == '-' && isalpha(next[2] & 0x7f))))
        return usage_error(err, "--%s needs a value: %s", flag->name, flag->value);

    const char *value = attached ? attached : "";
    arguments->flags[arguments->flag_count++] =
        (struct given_flag){flag, takes_next ? next : value};
    return takes_next;
}

static int refuse_surplus(const struct command *command, const struct arguments *arguments,
                          struct error *err)
{
    /* What people most often give without its flag. */
    const struct flag *flag = command_flag_named(command, command->most_words ? "body" : "file");
    const char *word = arguments->words[command->most_words];
    if (flag && !arguments_has(arguments, flag->name))
        return usage_error(err, "unexpected argument \"%s\"; did you mean to put -%c before it?",
                           word, flag->letter);
    return usage_error(err, "unexpected argument \"%s\"", word);
}

static int check_word_count(const struct command *command, const struct arguments *arguments,
                            struct error *err)
{
    if (arguments_has(arguments, help_flag.name))
        return 0;
    if (arguments->word_count < command->least_words)
        return usage_error(err, "too few arguments: kaon %s %s%s%s", command->name,
                           command->operands, command->example ? "\nFor example: " : "",
                           command->example ?: "");
    if (arguments->word_count > command->most_words)
        return refuse_surplus(command, arguments, err);
    return 0;
}

/* "-name x" reads as "-n ame x", so whatever was then found wrong would only mislead. */
static void blame_single_dash(const struct command *command, const char *const *words, size_t count,
                              struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (words[i][0] != '-')
            continue;
        AUTO_FREE char *name = xstrndup(words[i] + 1, strcspn(words[i] + 1, "="));
        if (command_flag_named(command, name)) {
            usage_error(err, "unknown flag -%s; did you mean --%s?", name, name);
            return;
        }
    }
}

int arguments_parse(const struct command *command, const char *const *words, size_t count,
                    struct arguments *ret, struct error *err)
{
    struct arguments arguments = {
        .words = xcalloc(count + 1, sizeof *arguments.words),
        .flags = xcalloc(count + 1, sizeof *arguments.flags),
    };
    int r = 0;
    bool only_words = false;
    for (size_t i = 0; i < count && r >= 0; i++) {
        const char *word = words[i];
        if (only_words || word[0] != '-' || !word[1]) {
            arguments.words[arguments.word_count++] = word;
        } else if (text_equal(word, "--")) {
            only_words = true;
        } else {
            r = read_flag(command, word, i + 1 < count ? words[i + 1] : NULL, &arguments, err);
            i += r > 0;
        }
    }
    if (r >= 0)
        r = check_word_count(command, &arguments, err);
    if (r < 0) {
        blame_single_dash(command, words, count, err);
        arguments_release(&arguments);
        return r;
    }
    *ret = arguments;
    return 0;
}

void arguments_release(struct arguments *arguments)
{
    free(arguments->words);
    free(arguments->flags);
    *arguments = (struct arguments){0};
}

const char *arguments_value(const struct arguments *arguments, const char *name,
                            const char *fallback)
{
    for (size_t i = arguments->flag_count; i-- > 0;)
        if (text_equal(arguments->flags[i].flag->name, name))
            return arguments->flags[i].value;
    return fallback;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments_value(arguments, name, NULL) != NULL;
}

int arguments_count(const struct arguments *arguments, const char *name, int64_t most, int64_t *ret,
                    struct error *err)
{
    const char *text = arguments_value(arguments, name, NULL);
    int64_t count;
    if (!text)
        return 0;
    if (text_parse_number(slice_of(text), &count) < 0 || count < 1 || count > most)
        return usage_error(err, "--%s must be a number from 1 to %jd, not \"%s\"", name,
                           (intmax_t)most, text);
    *ret = count;
    return 0;
}

const char *arguments_word(const struct arguments *arguments, size_t index)
{
    return index < arguments->word_count ? arguments->words[index] : NULL;
}
