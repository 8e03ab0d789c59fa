#include "server/program.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/process.h"
#include "native/control.h"
#include "native/output.h"
#include "native/tail.h"

enum { FIRST_PASSED_FD = 3, NOT_RUN = 127 };

/* process_spawn will not do: LISTEN_PID has to hold a number that only the child knows. */
static _Noreturn void become_program(char *const *argv, int listener, int errors)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    dup2(errors, STDERR_FILENO);
    dup2(listener, FIRST_PASSED_FD);
    setenv("LISTEN_FDS", "1", true);
    setenv("LISTEN_PID", xasprintf("%d", getpid()), true);
    execv(argv[0], argv);
    fprintf(stderr, "run %s: %s\n", argv[0], strerror(errno));
    _exit(NOT_RUN);
}

struct program program_start(const struct command *command, int listener, bool is_on_trial)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        control_fail("make a pipe: %s", strerror(errno));
    pid_t pid = fork();
    if (pid >= 0 && is_on_trial)
        setpgid(pid, pid); /* on both sides, as either may run first */
    if (pid == 0)
        become_program(command->argv, listener, ends[1]);

    int pidfd = pid < 0 ? -1 : process_open(pid);
    if (pidfd < 0)
        control_fail("start %s: %s", command->name, strerror(errno));
    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return (struct program){.command = command, .pid = pid, .pidfd = pidfd, .errors = ends[0]};
}

static void pass_on_errors(struct program *program)
{
    char space[64 * KIB]; /* as much as a pipe holds */
    ssize_t got = read(program->errors, space, sizeof space);
    if (got == 0)
        close_fd(&program->errors);
    struct slice text = {space, (size_t)MAX(got, 0)};
    output_write(STDERR_FILENO, NULL, text);
    tail_append(&program->last_errors, text);
}

bool program_attend(struct program *program, int timeout_ms)
{
    enum { AGENT, ERRORS, EXIT };
    struct pollfd polls[] = {
        [AGENT] = {.fd = CONTROL_FD},
        [ERRORS] = {.fd = program->errors, .events = POLLIN},
        [EXIT] = {.fd = program->pidfd, .events = POLLIN},
    };
    if (poll(polls, ARRAY_LEN(polls), timeout_ms) <= 0)
        return true;
    if (polls[AGENT].revents)
        _exit(0);
    if (program->errors >= 0)
        pass_on_errors(program);
    return !polls[EXIT].revents;
}

bool program_has_ended(const struct program *program, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = program->pidfd, .events = POLLIN}, 1, timeout_ms) > 0;
}

int program_reap(struct program *program)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(program->pid, &status, 0));
    return status;
}

void program_stop(struct program *program)
{
    /* Its orphans become ours, so that none still holds a lock or a port when it starts again. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    kill(-program->pid, SIGKILL);
    while (TEMP_FAILURE_RETRY(waitpid(-program->pid, NULL, 0)) > 0)
        continue;
    prctl(PR_SET_CHILD_SUBREAPER, 0);

    if (program->errors >= 0)
        pass_on_errors(program);
    close_fd(&program->errors);
    close_fd(&program->pidfd);
    buffer_release(&program->last_errors);
}
