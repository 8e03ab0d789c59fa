#include "pod/forks.h"

#include <inttypes.h>

#include "base/fs.h"
#include "base/net.h"
#include "model/pod_setup.h"

/* Ours alone: the agent is handed each socket, and never its name. */
#define SOCKETS POD_SHARED "/instances"

struct fork {
    int64_t number;
    bool has_started, is_stopping;
};

static char *address_of(int64_t number)
{
    AUTO_FREE char *folder = pod_path(SOCKETS);
    return xasprintf(NET_UNIX_PREFIX "%s/%" PRId64, folder, number);
}

int forks_listen(int64_t number, int *ret_fd, struct error *err)
{
    AUTO_FREE char *folder = pod_path(SOCKETS);
    AUTO_FREE char *address = address_of(number);
    AUTO_CLOSE int listener = -1;
    int r = number == 0 ? fs_make_folders(AT_FDCWD, folder, 0700, err) : 0;
    if (r == 0)
        r = net_listen(address, &listener, err);
    if (r < 0)
        return r;
    if (fcntl(listener, F_SETFL, 0) < 0)
        return error_set(err, -errno, "make the instance's socket block");
    *ret_fd = take_fd(&listener);
    return 0;
}

void forks_publish(struct forks *forks, int64_t number)
{
    AUTO_FREE char *address = address_of(number);
    calls_add_instance(forks->calls, number, address);
}

int forks_start(struct forks *forks, int64_t number, struct error *err)
{
    forks->last = number;
    AUTO_CLOSE int listener = -1;
    int r = forks_listen(number, &listener, err);
    if (r < 0)
        return r;

    struct fork *fork = xmalloc(sizeof *fork);
    *fork = (struct fork){.number = number};
    map_put(&forks->living, SLICE_BYTES(number), fork);
    inner_send(forks->inner, json_pack("{ss sI}", "type", "fork", "instance", (json_int_t)number),
               &listener, 1);
    forks_publish(forks, number);
    return 0;
}

bool forks_note_start(struct forks *forks, int64_t number)
{
    struct fork *fork = map_get(&forks->living, SLICE_BYTES(number));
    if (!fork || fork->has_started)
        return false;
    fork->has_started = true;
    return true;
}

bool forks_note_exit(struct forks *forks, int64_t number)
{
    AUTO_FREE struct fork *fork = map_remove(&forks->living, SLICE_BYTES(number));
    if (!fork)
        return false;
    calls_remove_instance(forks->calls, number);
    AUTO_FREE char *address = address_of(number);
    unlink(address + strlen(NET_UNIX_PREFIX));
    return true;
}

void forks_note_stop(struct forks *forks, int64_t number)
{
    struct fork *fork = map_get(&forks->living, SLICE_BYTES(number));
    if (fork)
        fork->is_stopping = true;
}

bool forks_is_stopping(const struct forks *forks, int64_t number)
{
    const struct fork *fork = map_get(&forks->living, SLICE_BYTES(number));
    return fork && fork->is_stopping;
}

void forks_clear(struct forks *forks)
{
    calls_remove_instance(forks->calls, 0);
    MAP_FOR_EACH(entry, &forks->living)
        forks_note_exit(forks, ((struct fork *)entry->value)->number);
}

json_t *forks_list(const struct forks *forks)
{
    json_t *numbers = json_array();
    MAP_FOR_EACH(entry, &forks->living)
        json_array_append_new(numbers, json_integer(((struct fork *)entry->value)->number));
    return numbers;
}
