#include "triggers/remote/companion.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/alloc.h"

struct companion {
    const struct companion_events *events;
    void *arg;
    uv_thread_t thread;
    uv_async_t has_news; /* wakes the loop */
    int bell;            /* wakes the thread */

    uv_mutex_t lock; /* guards the rest */
    struct list told, reported;
    int socket;
    bool dismissed, ended;
};

static void move_all(struct list *from, struct list *to)
{
    while (from->first)
        list_append(to, from->first);
}

static void live(void *arg)
{
    struct companion *companion = arg;
    companion->events->run(companion, companion->arg);

    uv_mutex_lock(&companion->lock);
    companion->ended = true;
    close_fd(&companion->socket);
    uv_async_send(&companion->has_news);
    uv_mutex_unlock(&companion->lock);
}

static void on_closed(uv_handle_t *handle)
{
    AUTO_FREE struct companion *companion = CONTAINER_OF(handle, struct companion, has_news);
    uv_mutex_destroy(&companion->lock);
    close_fd(&companion->bell);
}

static void on_news(uv_async_t *handle)
{
    struct companion *companion = CONTAINER_OF(handle, struct companion, has_news);
    struct list notes = {0};
    uv_mutex_lock(&companion->lock);
    move_all(&companion->reported, &notes);
    bool ended = companion->ended;
    uv_mutex_unlock(&companion->lock);

    while (notes.first) {
        struct list_node *note = notes.first;
        list_remove(note);
        companion->events->heard(note, companion->arg);
    }
    if (ended) {
        uv_thread_join(&companion->thread);
        companion->events->ended(&companion->told, companion->arg);
        uv_close((uv_handle_t *)handle, on_closed);
    }
}

struct companion *companion_start(uv_loop_t *loop, const struct companion_events *events, void *arg)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        return NULL;

    struct companion *companion = xmalloc(sizeof *companion);
    *companion = (struct companion){.events = events, .arg = arg, .bell = bell, .socket = -1};
    if (uv_mutex_init(&companion->lock) < 0 ||
        uv_async_init(loop, &companion->has_news, on_news) < 0)
        abort(); /* Only for want of memory, as xmalloc does. */

    int r = uv_thread_create(&companion->thread, live, companion);
    if (r < 0) {
        uv_close((uv_handle_t *)&companion->has_news, on_closed);
        errno = -r;
        return NULL;
    }
    return companion;
}

void companion_tell(struct companion *companion, struct list_node *note)
{
    uv_mutex_lock(&companion->lock);
    bool is_first = !companion->told.first;
    list_append(&companion->told, note);
    uv_mutex_unlock(&companion->lock);
    if (is_first)
        eventfd_write(companion->bell, 1);
}

void companion_dismiss(struct companion *companion)
{
    uv_mutex_lock(&companion->lock);
    companion->dismissed = true;
    uv_mutex_unlock(&companion->lock);
    eventfd_write(companion->bell, 1);
}

void companion_interrupt(struct companion *companion)
{
    companion_dismiss(companion);
    uv_mutex_lock(&companion->lock);
    if (companion->socket >= 0)
        shutdown(companion->socket, SHUT_RDWR);
    uv_mutex_unlock(&companion->lock);
}

int companion_use_socket(struct companion *companion, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    uv_mutex_lock(&companion->lock);
    companion->socket = copy;
    bool dismissed = companion->dismissed;
    uv_mutex_unlock(&companion->lock);
    return dismissed ? -ECANCELED : 0;
}

void companion_wait(struct companion *companion, int timeout_ms)
{
    struct pollfd awaited[] = {{companion->bell, POLLIN}, {companion->socket, POLLIN}};
    eventfd_t rings;
    if (poll(awaited, ARRAY_LEN(awaited), timeout_ms) > 0 && awaited[0].revents)
        eventfd_read(companion->bell, &rings);
}

bool companion_collect(struct companion *companion, struct list *notes)
{
    uv_mutex_lock(&companion->lock);
    move_all(&companion->told, notes);
    bool dismissed = companion->dismissed;
    uv_mutex_unlock(&companion->lock);
    return !dismissed;
}

void companion_report(struct companion *companion, struct list_node *note)
{
    uv_mutex_lock(&companion->lock);
    list_append(&companion->reported, note);
    uv_mutex_unlock(&companion->lock);
    uv_async_send(&companion->has_news);
}
