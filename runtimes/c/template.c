#include "c/template.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/fs.h"
#include "base/text.h"
#include "native/control.h"

enum { FORK_FAILED = -1, LARGEST_MAP = 16 * MIB };
enum { GIVEN_LISTENER, GIVEN_STDOUT, GIVEN_STDERR, GIVEN_CGROUPS };

/* The descriptors of files that loading left open for reading, as ints. */
static struct buffer open_files;

static int check_company(struct error *err)
{
    struct stat tasks; /* Like any folder, it has two links more than it has folders. */
    if (stat("/proc/self/task", &tasks) < 0)
        return error_set(err, -errno, "the process cannot be inspected");
    long threads = (long)tasks.st_nlink - 3;
    if (threads > 0)
        return error_say(err, -EBUSY, "loading left %ld thread%s running", threads,
                         threads > 1 ? "s" : "");
    siginfo_t unused;
    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
        return error_say(err, -EBUSY, "loading left a child process");
    return 0;
}

static int check_memory(struct error *err)
{
    AUTO_BUFFER struct buffer map = {0};
    int r = fs_read_file(AT_FDCWD, "/proc/self/maps", LARGEST_MAP, &map, err);
    if (r == 0 && strstr(buffer_string(&map), " rw-s "))
        return error_say(err, -EBUSY, "loading left shared memory mapped");
    return r;
}

static bool is_stateless_device(const char *path)
{
    return text_equal(path, "/dev/null") || text_equal(path, "/dev/zero") ||
           text_equal(path, "/dev/random") || text_equal(path, "/dev/urandom");
}

static int open_again(int fd)
{
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    return open(link, O_RDONLY | O_CLOEXEC);
}

static int check_descriptor(int fd, const char *target, struct error *err)
{
    struct stat status;
    if (is_stateless_device(target) || fstat(fd, &status) < 0)
        return 0;
    if (S_ISSOCK(status.st_mode))
        return error_say(err, -EBUSY, "loading left a connection open");
    if (target[0] != '/')
        return error_say(err, -EBUSY, "loading left a pipe or an event loop open (%s)", target);
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return error_say(err, -EBUSY, "loading left %s open for writing", target);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return error_say(err, -EBUSY, "loading left %s open, which is not a plain file", target);
    AUTO_CLOSE int trial = open_again(fd);
    if (trial < 0)
        return error_say(err, -EBUSY, "loading left %s open, and it cannot be opened again",
                         target);
    buffer_append(&open_files, (struct slice){(const char *)&fd, sizeof fd});
    return 0;
}

static int check_descriptors(struct error *err)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, "/proc/self/fd");
    if (!folder)
        return error_set(err, -errno, "the process cannot be inspected");
    int r = 0;
    for (struct dirent *entry; r == 0 && (entry = fs_next_entry(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        char target[PATH_MAX] = "";
        if (fd > LISTENER_FD && fd != dirfd(folder) &&
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            r = check_descriptor(fd, target, err);
    }
    return r;
}

int template_check(struct error *err)
{
    fflush(NULL); /* or each instance would write what is buffered again */
    int r = check_company(err);
    if (r == 0)
        r = check_descriptors(err);
    return r < 0 ? r : check_memory(err);
}

/* A copied descriptor shares its offset with every other instance. */
static void reopen_files(void)
{
    const int *fds = (const int *)open_files.data;
    for (size_t i = 0; i < open_files.length / sizeof *fds; i++) {
        AUTO_CLOSE int own = open_again(fds[i]);
        lseek(own, lseek(fds[i], 0, SEEK_CUR), SEEK_SET);
        dup3(own, fds[i], fcntl(fds[i], F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    }
}

static void reseed(void)
{
    unsigned seeds[2];
    if (getrandom(seeds, sizeof seeds, 0) != sizeof seeds)
        abort();
    srandom(seeds[0]); /* rand() too */
    srand48(seeds[1]);
}

static void start_instance(json_t *instance, const struct rights *given)
{
    for (size_t i = GIVEN_CGROUPS; i < given->count; i++)
        if (write(given->fds[i], "0", 1) < 0)
            _exit(1);
    setsid();
    dup2(given->fds[GIVEN_STDOUT], STDOUT_FILENO);
    dup2(given->fds[GIVEN_STDERR], STDERR_FILENO);
    control_send(json_pack("{ss sO}", "type", "started", "instance", instance));
    close(CONTROL_FD);
    reopen_files();
    reseed();
}

static void report_exit(json_t *instance, int status)
{
    control_send(json_pack("{ss sO si}", "type", "exited", "instance", instance, "status", status));
}

/* instances holds each one's id by its pid. Returns a listener in the child, and -1 here. */
static int fork_as_asked(json_t *instances)
{
    AUTO_RIGHTS struct rights given = {0};
    AUTO_JSON json_t *message = control_receive("fork", &given);
    json_t *instance = json_at(message, "instance");
    pid_t pid = given.count >= GIVEN_CGROUPS ? fork() : -1;

    int listener = -1;
    if (pid == 0) {
        start_instance(instance, &given);
        listener = take_fd(&given.fds[GIVEN_LISTENER]);
    } else if (pid < 0) {
        report_exit(instance, FORK_FAILED);
    } else {
        AUTO_FREE char *key = xasprintf("%d", pid);
        json_object_set(instances, key, instance);
    }
    return listener;
}

static void report_exits(json_t *instances, int signals)
{
    struct signalfd_siginfo unused;
    if (read(signals, &unused, sizeof unused) < 0)
        return;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        AUTO_FREE char *key = xasprintf("%d", pid);
        json_t *instance = json_object_get(instances, key);
        if (instance)
            report_exit(instance, status);
        json_object_del(instances, key);
    }
}

int template_become_instance(void)
{
    /* The code may have its own plans for SIGCHLD, which each instance gets back. */
    sigset_t child, their_mask;
    struct sigaction their_action;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &their_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &their_action);
    AUTO_CLOSE int signals = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);

    json_t *instances = json_object(); /* Freeing it would only make a child copy its pages. */
    int listener = -1;
    while (listener < 0) {
        struct pollfd polls[] = {{signals, POLLIN}, {CONTROL_FD, POLLIN}};
        if (poll(polls, ARRAY_LEN(polls), -1) < 0)
            continue;
        if (polls[0].revents)
            report_exits(instances, signals);
        if (polls[1].revents)
            listener = fork_as_asked(instances);
    }
    sigaction(SIGCHLD, &their_action, NULL);
    sigprocmask(SIG_SETMASK, &their_mask, NULL);
    return listener;
}
