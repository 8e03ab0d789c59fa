#include "sandbox/interpreter.h"

#include <elf.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/fs.h"
#include "base/process.h"

enum { ASK_TIMEOUT_MS = 30000 };

char *interpreter_search(const char *name, const char *folders)
{
    if (strchr(name, '/'))
        return fs_is_program(name) ? xstrdup(name) : NULL;

    for (struct slice rest = slice_of(folders ? folders : "/usr/local/bin:/usr/bin:/bin");
         rest.length;) {
        struct slice folder = slice_split(&rest, ':');
        AUTO_FREE char *path = xasprintf("%.*s/%s", SLICE_ARGS(folder), name);
        if (slice_starts_with(folder, SLICE("/")) && fs_is_program(path))
            return take_ptr(&path);
    }
    return NULL;
}

/* A shim is a script, or a link of either kind to a program of another name. python3.11 is not. */
static bool is_shim(const char *real_path, const char *name)
{
    char magic[SELFMAG] = "";
    AUTO_CLOSE int fd = open(real_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, magic, sizeof magic) < 0 || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return true;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_nlink > 1)
        return true;
    return !slice_starts_with(slice_of(basename(real_path)), slice_of(basename(name)));
}

static int ask(const char *path, char *const *command, char **ret, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_set(err, -errno, "make a pipe");
    AUTO_CLOSE int output = ends[0];
    AUTO_CLOSE int input = ends[1];

    pid_t pid;
    const int fds[] = {-1, input, -1};
    int r = process_spawn(&(struct process_spec){path, command, environ, fds, ARRAY_LEN(fds)}, &pid,
                          err);
    if (r < 0)
        return r;

    AUTO_CLOSE int pidfd = process_open(pid);
    poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, ASK_TIMEOUT_MS);
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);

    char answer[PATH_MAX] = "";
    if (read(output, answer, sizeof answer - 1) > 0)
        answer[strcspn(answer, "\r\n")] = '\0';
    AUTO_FREE char *in_prefix = xasprintf("%s/bin/%s", answer, basename(command[0]));
    const char *found = fs_is_program(answer) ? answer : in_prefix;
    *ret = answer[0] == '/' && fs_is_program(found) ? realpath(found, NULL) : NULL;
    if (!*ret)
        return error_say(err, -ENOENT, "%s does not lead to a working %s", path, command[0]);
    return 0;
}

static int report_missing(const char *name, const char *package, struct error *err)
{
    const char *absence = strchr(name, '/') ? "does not exist" : "is not on the server's PATH";
    if (!package || !*package)
        return error_say(err, -ENOENT, "the runtime needs %s, which %s; install it", name, absence);
    return error_say(err, -ENOENT, "the runtime needs %s, which %s; install the package %s", name,
                     absence, package);
}

int interpreter_locate(char *const *command, const char *package, char **ret, struct error *err)
{
    const char *name = command[0];
    AUTO_FREE char *path = interpreter_search(name, getenv("PATH"));
    AUTO_FREE char *real_path = path ? realpath(path, NULL) : NULL;
    if (!real_path)
        return report_missing(name, package, err);

    if (command[1] && is_shim(real_path, name))
        return ask(path, command, ret, err);
    *ret = take_ptr(&real_path);
    return 0;
}
