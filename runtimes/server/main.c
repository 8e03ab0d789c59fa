/* The server runtime: starts a program that serves HTTP, and lives as long as it does. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/charset.h"
#include "base/fs.h"
#include "base/text.h"
#include "native/control.h"
#include "native/relay.h"
#include "native/slots.h"
#include "server/launch.h"

enum { STACK_SIZE = 128 * KIB, LARGEST_PROCFILE = 64 * KIB };

#define CARGO_PROGRAMS "target/release/"

/* The command of its `web:` line, or NULL. */
static char *read_procfile(void)
{
    AUTO_BUFFER struct buffer saved = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    if (fs_read_file(AT_FDCWD, "Procfile", LARGEST_PROCFILE, &saved, &err) < 0 ||
        charset_decode_file(buffer_slice(&saved), &text) < 0)
        return NULL;
    for (struct slice rest = buffer_slice(&text); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        line = slice_split(&line, '\r');
        if (slice_equal(slice_trim(slice_split(&line, ':')), SLICE("web")))
            return xstrndup(line.data, line.length);
    }
    return NULL;
}

/* What the build left there, or NULL. */
static char *find_cargo_program(void)
{
    AUTO_JSON json_t *programs = command_list_files(CARGO_PROGRAMS);
    if (json_array_size(programs) > 1)
        control_fail("Cargo built %s. Name one with the handler setting",
                     command_describe_files(programs));
    const char *only = json_string_value(json_array_get(programs, 0));
    return only ? xstrdup(only) : NULL;
}

static struct command find_command(const json_t *load)
{
    static const char *const entries[] = {"server", "main", "start", "run", "app", "index", NULL};

    if (access(CARGO_PROGRAMS, F_OK) == 0) {
        const char *root = json_text_at(load, "root", ".");
        AUTO_FREE char *path = xasprintf("%s/" CARGO_PROGRAMS ":%s", root, getenv("PATH"));
        setenv("PATH", path, true);
    }
    const char *handler = json_text_at(load, "handler", "");
    AUTO_FREE char *line = *handler ? xstrdup(handler) : (read_procfile() ?: find_cargo_program());
    return command_for(line ?: "", entries);
}

static bool has_ended(int timeout_ms, void *program)
{
    return program_has_ended(program, timeout_ms);
}

static void *accept_calls(void *relay)
{
    slots_serve(&(struct slots){
        .listener = LISTENER_FD,
        .control = -1,
        .stack_size = STACK_SIZE,
        .attend = relay_attend,
        .arg = relay,
    });
}

/* The executor reports how the instance ended, which should be how the program did. */
static _Noreturn void end_like(int status)
{
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

int main(void)
{
    mallopt(M_ARENA_MAX, 1); /* Our threads' memory comes out of the program's. */
    const json_t *load = control_await_load();
    command_set_variables(load);
    struct command command = find_command(load);

    struct program program;
    struct relay relay = {
        .name = command.name,
        .has_ended = has_ended,
        .arg = &program,
        .connecting = PTHREAD_MUTEX_INITIALIZER,
    };
    if (text_equal(json_text_at(load, "style", ""), "socket")) {
        program = launch_on_socket(&command, load);
    } else {
        program = launch_on_port(&command, load, &relay.address);
        int r = slots_start_thread(STACK_SIZE, accept_calls, &relay);
        if (r < 0)
            control_fail("start a thread: %s", strerror(-r));
    }
    control_say_loaded(NULL);

    while (program_attend(&program, -1))
        continue;
    relay_drain(&relay);
    end_like(program_reap(&program));
}
