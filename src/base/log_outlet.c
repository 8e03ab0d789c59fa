#include "base/log_outlet.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/thread.h"

enum { MOST_KEPT = MIB };

static struct {
    pthread_mutex_t lock;
    enum { UNKNOWN, REGULAR_FILE, SOCKET, REOPENED, OTHER } kind;
    int reopened;
    struct buffer kept;
    bool is_catching_up;
} outlet = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* O_NONBLOCK on stderr itself would also hit the shell and whoever else shares it. */
static void examine_stderr(void)
{
    struct stat status = {0};
    fstat(STDERR_FILENO, &status);
    if (S_ISFIFO(status.st_mode) || isatty(STDERR_FILENO)) {
        outlet.reopened = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        outlet.kind = outlet.reopened >= 0 ? REOPENED : OTHER;
    } else if (S_ISSOCK(status.st_mode)) {
        outlet.kind = SOCKET;
    } else {
        outlet.kind = S_ISREG(status.st_mode) ? REGULAR_FILE : OTHER;
    }
}

static bool await_room(int timeout_ms)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, timeout_ms) > 0;
}

/* Returns what is left to write. After an error that is nothing: there is nobody to tell. */
static struct slice write_at_once(struct slice bytes)
{
    if (outlet.kind == UNKNOWN)
        examine_stderr();

    ssize_t count = 0;
    if (outlet.kind == SOCKET)
        count = send(STDERR_FILENO, bytes.data, bytes.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    else if (outlet.kind == REOPENED)
        count = write(outlet.reopened, bytes.data, bytes.length);
    else if (outlet.kind == REGULAR_FILE || await_room(0))
        count = write(STDERR_FILENO, bytes.data, bytes.length);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR ? bytes : (struct slice){0};
    return slice_skip(bytes, (size_t)count);
}

/* One line at a time, since only short writes stay whole among those of other processes. */
static void write_patiently(struct slice lines)
{
    while (lines.length) {
        struct slice rest = lines;
        size_t length = slice_split(&rest, '\n').length + 1;
        ssize_t count = write(STDERR_FILENO, lines.data, length);
        if (count >= 0)
            lines = slice_skip(lines, (size_t)count);
        else if (errno != EAGAIN || !await_room(-1))
            return;
    }
}

static void *catch_up(void *arg)
{
    (void)arg;
    for (;;) {
        pthread_mutex_lock(&outlet.lock);
        AUTO_BUFFER struct buffer lines = outlet.kept;
        outlet.kept = (struct buffer){0};
        outlet.is_catching_up = lines.length > 0;
        pthread_mutex_unlock(&outlet.lock);
        if (!lines.length)
            return NULL;
        write_patiently(buffer_slice(&lines));
    }
}

bool log_outlet_write(struct slice line)
{
    pthread_mutex_lock(&outlet.lock);
    if (!outlet.is_catching_up && !outlet.kept.length)
        line = write_at_once(line);
    bool has_room = outlet.kept.length < MOST_KEPT;
    if (has_room)
        buffer_append(&outlet.kept, line);
    if (outlet.kept.length && !outlet.is_catching_up)
        outlet.is_catching_up = thread_start(catch_up, NULL) == 0;
    pthread_mutex_unlock(&outlet.lock);
    return has_room;
}
