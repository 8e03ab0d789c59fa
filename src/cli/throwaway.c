#include "cli/throwaway.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/process.h"
#include "cli/colour.h"
#include "cli/output.h"
#include "model/role.h"

#define START_PATIENCE_MS MINUTE_MS

enum { POLL_US = 5000, DRAIN_PATIENCE_S = 1, STOP_PATIENCE_S = 30, MOST_ARGUMENTS = 32 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

/* A signal handler can be told nothing else. */
static volatile sig_atomic_t janitor_to_stop, status_when_stopped;

static int spawn_server(const char *data_dir, const char *const *flags, pid_t *ret,
                        struct error *err)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_set(err, -errno, "find this program");
    const char *argv[MOST_ARGUMENTS] = {program, "serve", "--quiet", "--data", data_dir};
    size_t count = 0;
    while (argv[count])
        count++;
    while (*flags && count + 1 < MOST_ARGUMENTS)
        argv[count++] = *flags++;

    const int fds[] = {-1, STDERR_FILENO, STDERR_FILENO};
    struct process_spec spec = {program, (char *const *)argv, environ, fds, ARRAY_LEN(fds)};
    return process_spawn(&spec, ret, err);
}

static void stop_server(pid_t server)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    /* The second signal cuts short the wait for calls. */
    kill(server, SIGTERM);
    if (waitpid(server, NULL, WNOHANG) != 0)
        return;
    if (sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_sec = DRAIN_PATIENCE_S}) < 0)
        kill(server, SIGTERM);
    while (waitpid(server, NULL, WNOHANG) == 0)
        if (sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_sec = STOP_PATIENCE_S}) < 0)
            kill(server, SIGKILL);
}

/* awaited is blocked, and holds the stop signals and SIGCHLD. */
static void be_janitor(pid_t owner, const struct throwaway *throwaway, const char *const *flags,
                       const sigset_t *awaited)
{
    setsid();
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_NAME, "kaon-janitor");
    prctl(PR_SET_PDEATHSIG, SIGTERM);

    struct error err;
    pid_t server = 0;
    if (getppid() == owner && spawn_server(throwaway->data_dir, flags, &server, &err) < 0)
        note_error("%s", err.message);
    if (server) {
        TEMP_FAILURE_RETRY(sigwaitinfo(awaited, NULL));
        stop_server(server);
    }
    if (!throwaway->keeps_data && fs_remove_tree(AT_FDCWD, throwaway->data_dir, &err) < 0)
        note_error("%s", err.message);
}

static void stop_janitor(void)
{
    pid_t janitor = janitor_to_stop;
    if (janitor > 0 && kill(janitor, SIGTERM) == 0)
        TEMP_FAILURE_RETRY(waitpid(janitor, NULL, 0));
    janitor_to_stop = 0;
}

static void on_stop_signal(int number)
{
    (void)number;
    stop_janitor();
    _exit(status_when_stopped);
}

static pid_t start_janitor(const struct throwaway *throwaway, const char *const *flags)
{
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
        sigaddset(&awaited, stop_signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);

    pid_t owner = getpid(), janitor = fork();
    if (janitor == 0) {
        /* With this one closed, a pipe that the owner wrote to ends when the owner does. */
        dup2(STDERR_FILENO, STDOUT_FILENO);
        be_janitor(owner, throwaway, flags, &awaited);
        _exit(EXIT_SUCCESS);
    }
    janitor_to_stop = janitor;
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        struct sigaction action = {.sa_handler = on_stop_signal, .sa_mask = awaited}, inherited;
        sigaction(stop_signals[i], NULL, &inherited);
        if (stop_signals[i] != SIGHUP || inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stop_signals[i], &action, NULL);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return janitor;
}

static int await_server(const struct throwaway *throwaway, struct error *err)
{
    AUTO_FREE char *mark = xasprintf("%s/" DATA_SERVER_FILE, throwaway->data_dir);
    for (int64_t deadline = clock_now_ms() + START_PATIENCE_MS; clock_now_ms() < deadline;) {
        if (access(mark, F_OK) == 0)
            return 0;
        siginfo_t ended = {0};
        waitid(P_PID, (id_t)throwaway->janitor, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid)
            return error_reported(err); /* The server has said why. */
        usleep(POLL_US);
    }
    return error_say(err, -ETIMEDOUT, "the server did not start within a minute");
}

/* Takes what throwaway holds. */
static int start(struct throwaway throwaway, const char *const *flags, int stop_status,
                 struct throwaway *ret, struct error *err)
{
    status_when_stopped = stop_status;
    throwaway.janitor = start_janitor(&throwaway, flags);
    int r = throwaway.janitor < 0 ? error_set(err, -errno, "start the server")
                                  : await_server(&throwaway, err);
    if (throwaway.janitor < 0 && !throwaway.keeps_data)
        rmdir(throwaway.data_dir);
    if (r < 0)
        throwaway_stop(&throwaway);
    else
        *ret = throwaway;
    return r;
}

int throwaway_start(const char *const *flags, int stop_status, struct throwaway *ret,
                    struct error *err)
{
    AUTO_FREE char *data_dir = xasprintf("%s/kaon-run-XXXXXX", fs_temporary_folder());
    if (!mkdtemp(data_dir))
        return error_set(err, -errno, "make a folder in %s", fs_temporary_folder());
    return start((struct throwaway){take_ptr(&data_dir)}, flags, stop_status, ret, err);
}

int throwaway_start_on(const char *data_dir, const char *const *flags, int stop_status,
                       struct throwaway *ret, struct error *err)
{
    /* A server that was killed has left its word that it is ready. */
    AUTO_FREE char *mark = xasprintf("%s/" DATA_SERVER_FILE, data_dir);
    unlink(mark);
    struct throwaway throwaway = {xstrdup(data_dir), .keeps_data = true};
    return start(throwaway, flags, stop_status, ret, err);
}

void throwaway_stop(struct throwaway *throwaway)
{
    stop_janitor();
    free(throwaway->data_dir);
    *throwaway = (struct throwaway){0};
}
