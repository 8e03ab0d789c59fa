#include "executor/local/adoption.h"

#include "base/text.h"
#include "executor/local/forks.h"

struct adoption {
    struct driver *driver;
    bool has_list;
    int64_t unsettled;
    struct timer *announcement; /* apart from the container whose report completes the adoption */
};

bool adoption_is_complete(const struct adoption *adoption)
{
    return adoption->has_list && adoption->unsettled == 0;
}

static void announce(void *arg)
{
    struct adoption *adoption = arg;
    local_announce_if_ready(adoption->driver);
}

void adoption_on_settled(struct adoption *adoption)
{
    adoption->unsettled--;
    if (adoption_is_complete(adoption))
        timer_start(adoption->announcement, 0);
}

static void on_keeper_packet(struct packet *packet, void *arg)
{
    struct driver *driver = arg;
    struct adoption *adoption = driver->adoption;
    if (!adoption)
        return;

    if (text_equal(json_text_at(packet->message, "type", ""), "keep")) {
        adoption->unsettled++;
        container_adopt(driver, packet);
    } else {
        adoption->has_list = true;
        local_announce_if_ready(driver);
    }
}

static void on_keeper_close(void *arg)
{
    struct driver *driver = arg;
    channel_free(take_ptr(&driver->keeper));
}

struct adoption *adoption_start(struct driver *driver, int socket)
{
    static const struct channel_events events = {on_keeper_packet, on_keeper_close};
    driver->keeper = channel_new(driver->loop, socket, &events, driver);

    struct adoption *adoption = xmalloc(sizeof *adoption);
    *adoption = (struct adoption){.driver = driver};
    adoption->announcement = timer_new(driver->loop, announce, adoption);
    return adoption;
}

static bool is_alive(const char *instance_id, void *arg)
{
    struct driver *driver = arg;
    struct slice rest = slice_of(instance_id);
    const struct container *container = map_get(&driver->containers, slice_split(&rest, '-'));
    int64_t number;
    return container && text_parse_number(rest, &number) == 0 &&
           (number == 0 || forks_find(container, number));
}

/* The last executor may have died between making a fork's cgroup and asking for the fork. */
enum { FORK_NUMBER_GAP = 1000 };

static void offer(struct container *container,
                  void *(*claim)(const struct container_survivor *survivor, void *arg), void *arg)
{
    AUTO_FREE int64_t *forks = xcalloc(container->forks.length, sizeof *forks);
    struct container_survivor survivor = {
        .container = container,
        .note = json_at(container->record, "owner"),
        .is_template = container->load.is_template,
        .is_frozen = container->is_frozen,
        .code_us = container->load.code_us,
        .forks = forks,
    };
    LIST_FOR_EACH(fork, &container->forks, struct fork, node)
        if (fork != container->spare)
            forks[survivor.fork_count++] = fork->number;

    container->last_fork += FORK_NUMBER_GAP;
    container->owner = claim(&survivor, arg);
    if (!container->owner)
        container_stop(container, 0);
}

void adoption_offer(struct driver *driver,
                    void *(*claim)(const struct container_survivor *survivor, void *arg), void *arg)
{
    timer_free(driver->adoption->announcement);
    free(take_ptr(&driver->adoption));
    janitor_sweep(driver->janitor, is_alive, driver);
    code_store_sweep(driver->code);

    MAP_FOR_EACH(entry, &driver->containers) {
        struct container *container = entry->value;
        if (container->state == CONTAINER_LOADED)
            offer(container, claim, arg);
    }
}
