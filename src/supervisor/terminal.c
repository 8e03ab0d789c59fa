#include "supervisor/terminal.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/poller.h"
#include "base/timer.h"

enum { REMEMBERED_MS = 2000 };

struct terminal {
    int fd;
    struct poller *poller;
    struct timer *oblivion;
    bool is_forgotten;
};

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static void stop_watching(struct terminal *terminal)
{
    poller_free(take_ptr(&terminal->poller));
    close_fd(&terminal->fd);
}

static void on_hang_up(int events, void *arg)
{
    (void)events;
    struct terminal *terminal = arg;
    stop_watching(terminal);
    timer_start(terminal->oblivion, REMEMBERED_MS);
}

static void forget(void *arg)
{
    struct terminal *terminal = arg;
    terminal->is_forgotten = true;
}

struct terminal *terminal_watch(uv_loop_t *loop)
{
    int fd = open_terminal();
    if (fd < 0)
        return NULL;
    struct terminal *terminal = xmalloc(sizeof *terminal);
    *terminal = (struct terminal){
        .fd = fd,
        .poller = poller_new(loop, fd, UV_DISCONNECT, on_hang_up, terminal),
        .oblivion = timer_new(loop, forget, terminal),
    };
    return terminal;
}

bool terminal_has_hung_up(const struct terminal *terminal)
{
    if (!terminal || terminal->is_forgotten)
        return false;
    AUTO_CLOSE int probe = open_terminal();
    return probe < 0;
}

void terminal_free(struct terminal *terminal)
{
    if (!terminal)
        return;
    stop_watching(terminal);
    timer_free(terminal->oblivion);
    free(terminal);
}
