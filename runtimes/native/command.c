#include "native/command.h"

#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "native/control.h"
#include "native/script.h"

enum { MOST_FILES_SHOWN = 20 };

#define BLANKS " \t"
#define OPERATORS ";&|()\n"
#define SHELL_SYNTAX OPERATORS "<>$`\\\"'*?[#~"

const char *const command_usual_stems[] = {"main", "handler", "run", "index", "app", NULL};

json_t *command_list_files(const char *folder)
{
    json_t *files = json_array();
    AUTO_FREE char *pattern = xasprintf("%s*", folder);
    glob_t found;
    if (glob(pattern, GLOB_MARK, NULL, &found) != 0)
        return files;
    for (size_t i = 0; i < found.gl_pathc; i++)
        json_array_append_new(files, json_string_nocheck(found.gl_pathv[i]));
    globfree(&found);
    return files;
}

char *command_describe_files(const json_t *files)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t count = json_array_size(files);
    for (size_t i = 0; i < MIN(count, (size_t)MOST_FILES_SHOWN); i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", json_string_value(json_array_get(files, i)));
    if (count > MOST_FILES_SHOWN)
        buffer_printf(&text, " and %zu more", count - MOST_FILES_SHOWN);
    return count ? buffer_take(&text) : xstrdup("no files");
}

bool command_is_file(const char *path)
{
    struct stat status;
    return path[0] != '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static const char *first_named(const json_t *programs, const char *stem)
{
    for (size_t i = 0; i < json_array_size(programs); i++) {
        const char *name = json_string_value(json_array_get(programs, i));
        if (slice_equal((struct slice){name, strcspn(name, ".")}, slice_of(stem)))
            return name;
    }
    return NULL;
}

char *command_find_entry(const char *const *stems)
{
    AUTO_JSON json_t *files = command_list_files("");
    AUTO_JSON json_t *programs = json_array();
    size_t i;
    json_t *file;
    json_array_foreach(files, i, file) {
        const char *name = json_string_value(file);
        if (command_is_file(name) && (json_array_size(files) == 1 || script_is_runnable(name)))
            json_array_append(programs, file);
    }
    if (json_array_size(programs) == 1)
        return xstrdup(json_string_value(json_array_get(programs, 0)));

    AUTO_BUFFER struct buffer sought = {0};
    for (; *stems; stems++) {
        const char *name = first_named(programs, *stems);
        if (name)
            return xstrdup(name);
        buffer_printf(&sought, "%s%s", sought.length ? (stems[1] ? ", " : " or ") : "", *stems);
    }
    control_fail("no entry point: looked for a program named %s, and found %s. Name a file or a "
                 "command with the handler setting",
                 buffer_string(&sought), command_describe_files(files));
}

static void append_word(json_t *words, const char *word)
{
    json_array_append_new(words, json_string_nocheck(word));
}

static void append_program(json_t *words, const char *name)
{
    struct error err;
    if (command_is_file(name)) {
        if (script_append_command(name, words, &err) < 0)
            control_fail("%s", err.message);
        return;
    }
    AUTO_FREE char *path = script_find_program(name);
    if (!path)
        control_fail("the handler names %s, which is neither a file of the function nor an "
                     "installed program. The function has %s",
                     name, command_describe_files(command_list_files("")));
    append_word(words, path);
}

static void append_shell(json_t *words, const char *script)
{
    append_word(words, "/bin/sh");
    append_word(words, "-c");
    append_word(words, script);
    append_word(words, "sh");
}

static bool has_operator(const char *line)
{
    char quote = 0;
    for (const char *at = line; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (quote)
            quote = (char)(*at == quote ? 0 : quote);
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (strchr(OPERATORS, *at) && !(at > line && at[-1] == '>'))
            return true;
    }
    return false;
}

/* A shell runs only if the line needs one, and then makes way for the program if it can: that keeps
 * the process number that LISTEN_PID names. */
static void append_line(json_t *words, const char *line)
{
    AUTO_FREE char *first = xstrndup(line, strcspn(line, BLANKS));
    const char *rest = line + strlen(first);
    bool is_compound = has_operator(line);
    if (strpbrk(first, SHELL_SYNTAX "=") || text_equal(first, "exec") ||
        (is_compound && !command_is_file(first))) {
        append_shell(words, line);
        return;
    }
    if (strpbrk(rest, SHELL_SYNTAX)) {
        AUTO_FREE char *script = xasprintf("%s\"$@\"%s", is_compound ? "" : "exec ", rest);
        append_shell(words, script);
        rest = "";
    }
    append_program(words, first);
    AUTO_FREE char *arguments = xstrdup(rest);
    for (char *place, *word = strtok_r(arguments, BLANKS, &place); word;
         word = strtok_r(NULL, BLANKS, &place))
        append_word(words, word);
}

struct command command_of_words(const char *name, json_t *words)
{
    AUTO_JSON json_t *taken = words;
    struct command command = {xstrdup(name), xcalloc(json_array_size(taken) + 1, sizeof(char *))};
    for (size_t i = 0; i < json_array_size(taken); i++)
        command.argv[i] = xstrdup(json_string_value(json_array_get(taken, i)));
    return command;
}

struct command command_for(const char *handler, const char *const *stems)
{
    handler += strspn(handler, BLANKS);
    AUTO_FREE char *name = *handler ? xstrdup(handler) : command_find_entry(stems);
    json_t *words = json_array();
    if (command_is_file(name))
        append_program(words, name);
    else
        append_line(words, name);
    return command_of_words(name, words);
}

/* A shell reports a child's signal as 128 more than its number. */
const char *command_hint_at_memory(int status)
{
    bool was_killed =
        WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 128 + SIGKILL;
    return was_killed ? ": it may have run out of memory" : "";
}

char *command_runtime_folder(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    return xstrdup(dirname(self));
}

void command_append_to_variable(const char *name, const char *item)
{
    const char *earlier = getenv(name);
    AUTO_FREE char *list = earlier ? xasprintf("%s:%s", earlier, item) : xstrdup(item);
    setenv(name, list, true);
}

static void set_from(const json_t *load, const char *path, const char *name)
{
    const json_t *value = json_at(load, path);
    AUTO_FREE char *number = xasprintf("%" PRId64, (int64_t)json_integer_value(value));
    if (value)
        setenv(name, json_string_value(value) ?: number, true);
}

void command_set_variables(const json_t *load)
{
    set_from(load, "function.name", "KAON_FUNCTION");
    set_from(load, "function.namespace", "KAON_NAMESPACE");
    set_from(load, "function.revision", "KAON_REVISION");
    set_from(load, "function.memory", "KAON_MEMORY");
    set_from(load, "call.socket", "KAON_CALL_SOCKET");
    set_from(load, "call.token", "KAON_CALL_TOKEN");

    AUTO_FREE char *folder = command_runtime_folder();
    setenv("PATH", "/usr/bin:/bin", false);
    command_append_to_variable("PATH", folder);
}
