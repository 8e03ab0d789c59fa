#include "cli/mistakes.h"

#include "base/text.h"
#include "cli/help.h"
#include "cli/output.h"
#include "model/suggest.h"

/* Words that other tools have taught people, and what does the same here. */
struct habit {
    const char *words; /* with spaces between them */
    const char *advice;
};

static const struct habit command_habits[] = {
    {"list ls ps", "\"kaon status\" lists functions and triggers, and \"kaon get KIND\" any kind"},
    {"function functions fn",
     "use \"kaon deploy\", \"kaon get functions\" or \"kaon delete function NAME\""},
    {"route routes",
     "\"kaon deploy --route /PATH\" makes one, and \"kaon get triggers\" lists them"},
    {"rm remove destroy undeploy", "use \"kaon delete KIND NAME\""},
    {"invoke exec test", "\"kaon call\" calls a function"},
    {"describe info inspect show", "use \"kaon status NAME\", or \"kaon get KIND NAME -o yaml\""},
    {"start up", "\"kaon serve\" starts the server"},
    {"stop down", "Ctrl-C or SIGTERM stops the server, and \"kaon trigger pause\" a trigger"},
    {"new create",
     "\"kaon init\" writes a function to start from, and \"kaon deploy\" creates one"},
    {"update push build", "\"kaon deploy\" builds and updates a function"},
    {"scale", "use \"kaon deploy --name FUNCTION --min N --max N\""},
    {"ui web dashboard open", "\"kaon console\" opens the web console"},
    {"-v -V", "use \"kaon version\""},
    {0},
};

static const struct habit kind_habits[] = {
    {"route routes", "routes are triggers: use \"triggers\""},
    {"fn fns", "did you mean \"functions\"?"},
    {"all pods instances", "\"kaon status\" shows what is there and what runs"},
    {"token tokens", "use \"kaon token list\" or \"kaon token revoke\""},
    {"topic topics", "use \"kaon topics list\" or \"kaon topics purge\""},
    {"dead-letter dead-letters", "use \"kaon dead-letters list\" or \"kaon dead-letters purge\""},
    {"log logs", "use \"kaon logs FUNCTION\""},
    {0},
};

/* NULL if the word is no such habit. */
static const char *advice_for(const struct habit *habits, const char *word)
{
    for (const struct habit *habit = habits; habit->words; habit++)
        for (struct slice rest = slice_of(habit->words); rest.length;)
            if (slice_equal(slice_split(&rest, ' '), slice_of(word)))
                return habit->advice;
    return NULL;
}

int refuse_command(const char *word, struct error *err)
{
    const char *advice = advice_for(command_habits, word);
    if (advice)
        return usage_error(err, "unknown command \"%s\"; %s", word, advice);
    if (word[0] == '-')
        return usage_error(err, "put the command before its flags: kaon COMMAND %s", word);

    AUTO_JSON json_t *groups = json_array();
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            json_array_append_new(groups, json_text(command_group(*command)));
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; i < json_array_size(groups); i++)
        suggest_offer(&suggestion, json_string_value(json_array_get(groups, i)));
    if (suggestion.best)
        return usage_error(err, "unknown command \"%s\"; did you mean \"%s\"?", word,
                           suggestion.best);
    return usage_error(err, "unknown command \"%s\"", word);
}

int refuse_verb(const struct command *leader, const char *verb, struct error *err)
{
    if (leader == &runtime_test_command)
        return usage_error(err, "use \"kaon runtime test NAME\" to test one, \"kaon get runtimes\" "
                                "to list them, and \"kaon apply\" to add one");

    struct suggestion suggestion = {.typed = verb};
    for (const struct command *const *command = commands; *command; command++)
        if (slice_equal(command_group(*command), command_group(leader)))
            suggest_offer(&suggestion, command_verb(*command));
    AUTO_FREE char *group = xasprintf("%.*s", SLICE_ARGS(command_group(leader)));
    AUTO_FREE char *choices = help_describe_group(leader);
    if (choices && *verb && suggestion.best)
        return usage_error(err, "unknown command \"%s %s\"; did you mean \"%s %s\"?", group, verb,
                           group, suggestion.best);
    if (!text_equal(command_verb(leader), "set"))
        return usage_error(err, "use \"%s\"", choices);
    return usage_error(err, "use \"%s%s\", or \"kaon get %ss\" or \"kaon delete %s NAME\"",
                       choices ? "" : "kaon ", choices ?: leader->name, group, group);
}

int kind_read(const char *word, const struct kind **ret, struct error *err)
{
    const char *advice = advice_for(kind_habits, word);
    if (advice)
        return usage_error(err, "unknown kind \"%s\"; %s", word, advice);
    return kind_find(word, ret, err) < 0 ? WRONG_USAGE : 0;
}

int choice_check(const char *what, const char *choices, const char *text, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(choices);
    AUTO_FREE const char **list = xcalloc(strlen(choices) + 2, sizeof *list);
    char *rest = copy;
    for (size_t i = 0; rest; i++)
        list[i] = strsep(&rest, "|");

    struct fault fault;
    if (schema_check_choice(list, text, &fault) == 0)
        return 0;
    return usage_error(err, "%s %s", what, fault.error.message);
}

int choice_check_flag(const struct arguments *arguments, const char *name, struct error *err)
{
    AUTO_FREE char *what = xasprintf("--%s", name);
    for (size_t i = arguments->flag_count; i-- > 0;) {
        const struct given_flag *given = &arguments->flags[i];
        if (text_equal(given->flag->name, name))
            return choice_check(what, given->flag->value, given->value, err);
    }
    return 0;
}
