#include "cli/foreign/line.h"

#include "base/text.h"
#include "model/suggest.h"

/* The words that are still to be read. */
struct cursor {
    const char *const *words;
    size_t count;
};

static const char *next_word(struct cursor *cursor)
{
    if (cursor->count == 0)
        return NULL;
    cursor->count--;
    return *cursor->words++;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static bool is_among(struct slice word, const char *names)
{
    for (struct slice rest = slice_of(names ?: ""); rest.length;)
        if (slice_equal(slice_split(&rest, ' '), word))
            return true;
    return false;
}

char *foreign_line_name(const struct foreign_line *line)
{
    AUTO_BUFFER struct buffer name = {0};
    for (size_t i = 0; i < line->depth; i++)
        buffer_printf(&name, "%s%s", i ? " " : "", line->path[i]->name);
    return buffer_take(&name);
}

const struct foreign_flag **foreign_line_flags(const struct foreign_line *line)
{
    const struct foreign_flag **flags = xcalloc(1, sizeof(struct foreign_flag *));
    size_t count = 0;
    for (size_t level = line->depth; level-- > 0;) {
        const struct foreign_command *command = line->path[level];
        for (size_t i = 0; i < ARRAY_LEN(command->flags); i++) {
            for (const struct foreign_flag *f = command->flags[i]; f && f->flag.name; f++) {
                flags = xrealloc(flags, count + 2, sizeof(struct foreign_flag *));
                flags[count++] = f;
                flags[count] = NULL;
            }
        }
    }
    return flags;
}

/* A name of one character is a letter. NULL if the command has no such flag. */
static const struct foreign_flag *find_flag(const struct foreign_line *line, struct slice name)
{
    AUTO_FREE const struct foreign_flag **flags = foreign_line_flags(line);
    for (const struct foreign_flag **f = flags; *f; f++) {
        bool by_letter = name.length == 1 && name.data[0] == (*f)->flag.letter;
        if (by_letter || is_among(name, (*f)->flag.name) || is_among(name, (*f)->aliases))
            return *f;
    }
    return NULL;
}

/* flag is NULL if it is not even known. */
static int refuse_flag(const struct foreign_line *line, struct slice name,
                       const struct foreign_flag *flag, struct error *err)
{
    AUTO_FREE char *typed = xstrndup(name.data, name.length);
    const char *dashes = name.length == 1 ? "-" : "--";
    if (flag)
        return usage_error(err, "the flag %s%s is not supported: %s", dashes, typed, flag->refusal);

    AUTO_FREE const struct foreign_flag **flags = foreign_line_flags(line);
    struct suggestion suggestion = {.typed = typed};
    for (const struct foreign_flag **f = flags; *f && name.length > 1; f++)
        if (!(*f)->refusal)
            suggest_offer(&suggestion, (*f)->flag.name);
    if (suggestion.best)
        return usage_error(err, "the flag %s%s is not supported; did you mean --%s?", dashes, typed,
                           suggestion.best);
    return usage_error(err, "the flag %s%s is not supported", dashes, typed);
}

static void add_value(struct foreign_line *line, const struct flag *flag, const char *value)
{
    struct arguments *arguments = &line->arguments;
    arguments->flags =
        xrealloc(arguments->flags, arguments->flag_count + 1, sizeof *arguments->flags);
    arguments->flags[arguments->flag_count++] = (struct given_flag){flag, value};
}

/* As in CSV, a piece that starts with a quote may hold commas, and quotes if they are doubled. */
static const char *read_piece(const char *text, struct buffer *out)
{
    if (*text == '"') {
        for (text++; *text && (text[0] != '"' || text[1] == '"'); text++) {
            text += *text == '"';
            buffer_append_byte(out, *text);
        }
        text += *text == '"';
    }
    size_t length = strcspn(text, ",");
    buffer_append(out, (struct slice){text, length});
    return text[length] ? text + length + 1 : NULL;
}

static void add_pieces(struct foreign_line *line, const struct flag *flag, const char *list)
{
    while (list) {
        AUTO_BUFFER struct buffer text = {0};
        list = read_piece(list, &text);
        json_t *piece = json_string_nocheck(buffer_string(&text));
        json_array_append_new(line->pieces, piece);
        add_value(line, flag, json_string_value(piece));
    }
}

/* value is NULL unless it was attached to the flag. */
static int take_flag(struct foreign_line *line, const struct foreign_flag *given, const char *value,
                     struct cursor *cursor, struct error *err)
{
    const struct flag *flag = &given->flag;
    if (!flag->value) {
        bool on = !value || is_among(slice_of(value), "1 t T true TRUE True");
        if (!on && !is_among(slice_of(value), "0 f F false FALSE False"))
            return usage_error(err, "--%s must be true or false, not \"%s\"", flag->name, value);
        add_value(line, flag, on ? "true" : "false");
        return 0;
    }
    value = value ?: next_word(cursor);
    if (!value)
        return usage_error(err, "--%s needs a value: %s", flag->name, flag->value);
    if (given->splits)
        add_pieces(line, flag, value);
    else
        add_value(line, flag, value);
    return 0;
}

/* text is "name" or "name=value". */
static int read_long_flag(struct foreign_line *line, const char *text, struct cursor *cursor,
                          struct error *err)
{
    struct slice name = {text, strcspn(text, "=")};
    const struct foreign_flag *flag = find_flag(line, name);
    if (!flag || flag->refusal)
        return refuse_flag(line, name, flag, err);
    return take_flag(line, flag, text[name.length] ? text + name.length + 1 : NULL, cursor, err);
}

/* Any number of switches, of which the last may instead have a value: "fn=shop" or "fnshop". */
static int read_letters(struct foreign_line *line, const char *text, struct cursor *cursor,
                        struct error *err)
{
    int r = 0;
    for (; *text && r == 0; text++) {
        struct slice letter = {text, 1};
        const struct foreign_flag *flag = find_flag(line, letter);
        if (!flag || flag->refusal)
            return refuse_flag(line, letter, flag, err);
        if (text[1] == '=')
            return take_flag(line, flag, text + 2, cursor, err);
        if (flag->flag.value)
            return take_flag(line, flag, text[1] ? text + 1 : NULL, cursor, err);
        r = take_flag(line, flag, NULL, cursor, err);
    }
    return r;
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static int descend(struct foreign_line *line, const char *word, struct error *err)
{
    struct suggestion suggestion = {.typed = word};
    const struct foreign_command *const *child = foreign_line_command(line)->commands;
    for (; *child; child++) {
        if (text_equal(word, (*child)->name) || is_among(slice_of(word), (*child)->aliases))
            break;
        suggest_offer(&suggestion, (*child)->name);
    }
    if (*child && (*child)->refusal)
        return usage_error(err, "the command \"%s\" is not supported: %s", word, (*child)->refusal);
    if (*child) {
        line->path[line->depth++] = *child;
        return 0;
    }
    if (suggestion.best)
        return usage_error(err, "the command \"%s\" is not supported; did you mean \"%s\"?", word,
                           suggestion.best);
    return usage_error(err, "the command \"%s\" is not supported", word);
}

/* A flag that stands before its command is not known yet, and is taken to have a value. */
static bool is_followed_by_value(const struct foreign_line *line, const char *word)
{
    struct slice name = slice_of(word + (word[1] == '-' ? 2 : 1));
    if (strchr(word, '=') || asks_for_help(word) || (word[1] != '-' && name.length > 1))
        return false;
    const struct foreign_flag *flag = find_flag(line, name);
    return !flag || flag->flag.value;
}

/* Follows the words that name commands, and puts all others in rest. */
static int find_command(struct foreign_line *line, struct cursor cursor, const char **rest,
                        size_t *rest_count, struct error *err)
{
    int r = 0;
    for (const char *word; r == 0 && (word = next_word(&cursor));) {
        if (!foreign_line_command(line)->commands) {
            rest[(*rest_count)++] = word;
        } else if (is_flag(word)) {
            rest[(*rest_count)++] = word;
            if (cursor.count && is_followed_by_value(line, word))
                rest[(*rest_count)++] = next_word(&cursor);
        } else if (text_equal(word, "help")) {
            line->wants_help = true;
        } else {
            r = descend(line, word, err);
        }
    }
    return r;
}

static int read_arguments(struct foreign_line *line, struct cursor cursor, struct error *err)
{
    struct arguments *arguments = &line->arguments;
    bool only_words = false;
    int r = 0;
    for (const char *word; r == 0 && (word = next_word(&cursor));) {
        if (only_words || !is_flag(word))
            arguments->words[arguments->word_count++] = word;
        else if (text_equal(word, "--"))
            only_words = true;
        else if (asks_for_help(word))
            line->wants_help = true;
        else if (word[1] == '-')
            r = read_long_flag(line, word + 2, &cursor, err);
        else
            r = read_letters(line, word + 1, &cursor, err);
    }
    return r;
}

int foreign_line_read(struct foreign_line *line, const char *const *words, size_t count,
                      struct error *err)
{
    line->pieces = json_array();
    line->arguments.words = xcalloc(count + 1, sizeof *words);
    AUTO_FREE const char **rest = xcalloc(count + 1, sizeof *rest);
    size_t rest_count = 0;
    int r = find_command(line, (struct cursor){words, count}, rest, &rest_count, err);
    if (r == 0)
        r = read_arguments(line, (struct cursor){rest, rest_count}, err);

    const struct foreign_command *command = foreign_line_command(line);
    line->wants_help |= command->commands != NULL;
    if (r < 0 || line->wants_help)
        return r;
    if (line->arguments.word_count < command->least_words)
        return usage_error(err, "too few arguments: it needs %s", command->operands);
    if (line->arguments.word_count > command->most_words)
        return usage_error(err, "unexpected argument \"%s\"",
                           line->arguments.words[command->most_words]);
    return 0;
}

void foreign_line_release(struct foreign_line *line)
{
    arguments_release(&line->arguments);
    json_decref(take_ptr(&line->pieces));
}
