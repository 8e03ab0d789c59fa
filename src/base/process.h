/* process.h: starting other programs, and saying how they ended. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/slice.h"

enum { PROCESS_MAX_FDS = 8 };

struct process_spec {
    const char *path;
    char *const *argv;
    char *const *env;
    const int *fds; /* fds[n] becomes descriptor n; -1 stands for /dev/null */
    size_t fd_count;
};

/* The child gets a session of its own and default signal handling. The caller reaps it. */
int process_spawn(const struct process_spec *spec, pid_t *ret, struct error *err);

/* Raises this process's limit of open files as far as a server can use. */
void process_allow_many_descriptors(void);

/* The words of a /proc/PID/cmdline, which they borrow, and then NULL. The caller frees the array.
 */
char **process_split_arguments(struct slice line);

/* Becomes a new run of this program, with the same arguments. Returns only if it cannot. */
int process_start_afresh(struct error *err);

struct process_ending {
    char text[64];
};

/* For a status from waitpid: "exited with status 3", "was killed by SIGSEGV". */
struct process_ending process_describe_ending(int status);

/* A descriptor that stands for the process whatever becomes of its number, or -1 with errno set. */
int process_open(pid_t pid);
void process_kill(int pidfd);

/* The process's number in our namespace, or 0 if it is gone or pidfd is something else. */
pid_t process_id(int pidfd);
