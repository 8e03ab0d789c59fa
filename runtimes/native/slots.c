#include "native/slots.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "native/output.h"

enum { SHORTAGE_PAUSE_MS = 10 };

struct slot {
    const struct slots *slots;
    int fd;
};

int slots_start_thread(size_t stack_size, void *(*run)(void *arg), void *arg)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int r = -pthread_create(&thread, &attributes, run, arg);
    pthread_attr_destroy(&attributes);
    return r;
}

static void *attend(void *arg)
{
    AUTO_FREE struct slot *slot = arg;
    AUTO_WIRE struct wire *wire = wire_new(slot->fd);
    slot->slots->attend(wire, slot->slots->arg);
    return NULL;
}

static void admit(const struct slots *slots, int fd)
{
    struct slot *slot = xmalloc(sizeof *slot);
    *slot = (struct slot){slots, fd};
    if (!slots->stack_size) {
        attend(slot);
        return;
    }
    int r = slots_start_thread(slots->stack_size, attend, slot);
    if (r < 0) {
        output_say(NULL, "no thread for a call (%s): raise `processes` or `memory`", strerror(-r));
        close(fd);
        free(slot);
    }
}

void slots_serve(const struct slots *slots)
{
    for (;;) {
        struct pollfd polls[] = {{.fd = slots->listener, .events = POLLIN}, {.fd = slots->control}};
        if (poll(polls, ARRAY_LEN(polls), -1) < 0)
            continue;
        if (polls[1].revents)
            _exit(0);
        int fd = accept4(slots->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            admit(slots, fd);
        else
            poll(NULL, 0, SHORTAGE_PAUSE_MS);
    }
}
