#include "agent/command.h"

#include <libgen.h>
#include <sched.h>

#include "base/process.h"
#include "sandbox/interpreter.h"

#define FUNCTION_PLACEHOLDER "{function}"
#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

static void free_words(char ***words)
{
    for (char **word = *words; *word; word++)
        free(*word);
    free(*words);
}
#define AUTO_WORDS CLEANUP(free_words)

bool command_needs_function(const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        if (strstr(json_text_at(json_array_get(words, i), "", ""), FUNCTION_PLACEHOLDER))
            return true;
    return false;
}

static char *expand(const struct command *command, const struct command_places *places,
                    struct slice word)
{
    const struct {
        struct slice name;
        const char *value;
    } placeholders[] = {
        {SLICE("{interpreter}"), places->interpreter},
        {SLICE("{runtime}"), places->runtime},
        {SLICE(FUNCTION_PLACEHOLDER), command->folder},
        {SLICE("{memory}"), command->memory},
        {SLICE("{cpus}"), command->cpus},
    };

    struct buffer expanded = {0};
    while (word.length) {
        struct slice text = {word.data, 1};
        size_t length = 1;
        for (size_t i = 0; i < ARRAY_LEN(placeholders); i++) {
            if (placeholders[i].value && slice_starts_with(word, placeholders[i].name)) {
                text = slice_of(placeholders[i].value);
                length = placeholders[i].name.length;
            }
        }
        buffer_append(&expanded, text);
        word = slice_skip(word, length);
    }
    return buffer_take(&expanded);
}

static char **build_argv(const struct command *command, const struct command_places *places)
{
    size_t count = json_array_size(command->words);
    char **argv = xcalloc(count + 1, sizeof *argv);
    for (size_t i = 0; i < count; i++)
        argv[i] = expand(command, places,
                         slice_of(json_text_at(json_array_get(command->words, i), "", "")));
    return argv;
}

static json_t *search_path(const struct command_places *places)
{
    AUTO_BUFFER struct buffer path = {0};
    if (places->tools)
        buffer_printf(&path, "%s:", places->tools);
    if (places->interpreter) {
        AUTO_FREE char *copy = xstrdup(places->interpreter);
        buffer_printf(&path, "%s:", dirname(copy));
    }
    buffer_append(&path, slice_of(json_text_at(places->image_variables, "PATH", USUAL_PATH)));
    return json_text(buffer_slice(&path));
}

static json_t *gather_variables(const struct command *command, const struct command_places *places)
{
    json_t *variables = json_pack("{so ss ss ss ss ss*}", "PATH", search_path(places), "HOME",
                                  places->tmp, "TMPDIR", places->tmp, "LANG", "C.UTF-8",
                                  "KAON_CONTRACT", "1", "KAON_FILES", places->files);
    json_object_update_missing(variables, (json_t *)places->image_variables);
    json_object_set_new(variables, "KAON_MEMORY", json_string(command->memory));
    json_object_set_new(variables, "KAON_CPUS", json_string(command->cpus));
    if (places->tools) {
        json_object_set_new(variables, "KAON_RUNTIME", json_string(places->runtime));
        json_object_set_new(variables, "KAON_INTERPRETER", json_string(places->interpreter));
    }
    json_object_update(variables, (json_t *)command->variables);
    return variables;
}

static char **build_env(json_t *variables)
{
    char **env = xcalloc(json_object_size(variables) + 1, sizeof *env);
    char **next = env;
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        *next++ = xasprintf("%s=%s", name, json_text_at(value, "", ""));
    return env;
}

/* A batch process that is woken does not push its waker off the CPU. So under load the router hands
 * out many calls in one turn, where each would cost it a switch. The child inherits the policy. */
static int spawn_as_batch(const struct process_spec *spec, pid_t *ret, struct error *err)
{
    static const struct sched_param no_priority;
    bool switched = sched_getscheduler(0) == SCHED_OTHER &&
                    sched_setscheduler(0, SCHED_BATCH, &no_priority) == 0;
    int r = process_spawn(spec, ret, err);
    if (switched)
        sched_setscheduler(0, SCHED_OTHER, &no_priority);
    return r;
}

int command_start(const struct command *command, const struct command_places *places, pid_t *ret,
                  struct error *err)
{
    AUTO_JSON json_t *variables = gather_variables(command, places);
    AUTO_WORDS char **argv = build_argv(command, places);
    AUTO_WORDS char **env = build_env(variables);
    if (!argv[0])
        return error_say(err, -EINVAL, "the command is empty");
    if (command->folder && chdir(command->folder) < 0)
        return error_set(err, -errno, "enter %s", command->folder);

    AUTO_FREE char *program = interpreter_search(argv[0], json_text_at(variables, "PATH", NULL));
    if (!program)
        return error_say(err, -ENOENT, "there is no program %s to run", argv[0]);
    struct process_spec spec = {program, argv, env, command->fds, command->fd_count};
    return spawn_as_batch(&spec, ret, err);
}
