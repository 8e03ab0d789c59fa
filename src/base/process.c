#include "base/process.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/fs.h"

enum { MOST_DESCRIPTORS = 1 << 20 };

/* A low descriptor could be overwritten before its turn, so those go by way of copies. */
static int plan_descriptors(const struct process_spec *spec, posix_spawn_file_actions_t *actions,
                            int *copies)
{
    int count = (int)spec->fd_count;
    for (int target = 0; target < count; target++) {
        int source = spec->fds[target];
        if (source < 0) {
            posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
            continue;
        }
        if (source < target) {
            source = copies[target] = fcntl(source, F_DUPFD_CLOEXEC, count);
            if (source < 0)
                return -errno;
        }
        posix_spawn_file_actions_adddup2(actions, source, target);
    }
    return 0;
}

static void plan_attributes(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGHUP);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

int process_spawn(const struct process_spec *spec, pid_t *ret, struct error *err)
{
    int copies[PROCESS_MAX_FDS];
    memset(copies, -1, sizeof copies);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    plan_attributes(&attributes);

    int r = plan_descriptors(spec, &actions, copies);
    if (r == 0)
        r = -posix_spawn(ret, spec->path, &actions, &attributes, spec->argv, spec->env);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < ARRAY_LEN(copies); i++)
        close_fd(&copies[i]);
    return r < 0 ? error_set(err, r, "run %s", spec->path) : 0;
}

char **process_split_arguments(struct slice line)
{
    char **argv = xcalloc(line.length + 1, sizeof *argv);
    for (size_t at = 0, count = 0; at < line.length; at += strlen(line.data + at) + 1)
        argv[count++] = (char *)line.data + at;
    return argv;
}

int process_start_afresh(struct error *err)
{
    AUTO_BUFFER struct buffer line = {0};
    int r = fs_read_file(AT_FDCWD, "/proc/self/cmdline", MIB, &line, err);
    if (r < 0)
        return r;

    AUTO_FREE char **argv = process_split_arguments(buffer_slice(&line));
    execv("/proc/self/exe", argv);
    return error_set(err, -errno, "start afresh");
}

struct process_ending process_describe_ending(int status)
{
    struct process_ending ending;
    const char *signal = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    if (signal)
        snprintf(ending.text, sizeof ending.text, "was killed by SIG%s", signal);
    else if (WIFEXITED(status))
        snprintf(ending.text, sizeof ending.text, "exited with status %d", WEXITSTATUS(status));
    else
        snprintf(ending.text, sizeof ending.text, "ended unexpectedly");
    return ending;
}

int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

void process_kill(int pidfd)
{
    syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
}

pid_t process_id(int pidfd)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fdinfo/%d", pidfd);
    AUTO_BUFFER struct buffer info = {0};
    struct error err;
    if (fs_read_file(AT_FDCWD, path, 4 * KIB, &info, &err) < 0)
        return 0;
    const char *field = strstr(buffer_string(&info), "\nPid:");
    long pid = field ? strtol(field + strlen("\nPid:"), NULL, 10) : 0;
    return pid > 0 ? (pid_t)pid : 0;
}

void process_allow_many_descriptors(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MIN(files.rlim_max, (rlim_t)MOST_DESCRIPTORS);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
