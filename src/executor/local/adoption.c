#include "executor/local/adoption.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "executor/local/forks.h"
#include "executor/local/output.h"
#include "executor/local/program.h"
#include "sandbox/network.h"

enum { REPORT_TIMEOUT_MS = 5000, MOST_REPORTED_FORKS = 10000 };

/* The descriptors that the keeper holds. The last is only there for a network with a way out. */
enum { KEPT_CONTROL, KEPT_LOG, KEPT_PIDFD, KEPT_NETWORK, KEPT_COUNT };

struct adoption {
    struct driver *driver;
    bool has_list;
    int64_t unsettled;
    struct timer *announcement; /* apart from the container whose report completes the adoption */
};

static void set_number(json_t *record, const char *key, int64_t number)
{
    json_object_set_new(record, key, json_integer(number));
}

void adoption_leave_with_keeper(struct container *container)
{
    struct driver *driver = container->driver;
    const struct revision *revision = &container->program->revision;
    json_t *record = json_pack("{ss ss sb sO}", "epoch", code_store_epoch(driver->code), "function",
                               revision->function_uid, "template", container->load.is_template,
                               "owner", container->order.note);
    set_number(record, "revision", revision->number);
    set_number(record, "uid", container->uid);
    set_number(record, "codeUs", container->load.code_us);
    set_number(record, "networkBytes", container->network_bytes);
    set_number(record, "memory", container->limits.memory);
    set_number(record, "millicores", container->limits.millicores);
    set_number(record, "processes", container->limits.processes);
    container->record = record;
    if (!driver->keeper)
        return;

    const int fds[KEPT_COUNT] = {
        [KEPT_CONTROL] = channel_socket(container->control),
        [KEPT_LOG] = output_pipe(container->output),
        [KEPT_PIDFD] = container->pidfd,
        [KEPT_NETWORK] = container->network ? network_line(container->network) : -1,
    };
    json_t *message = json_pack("{ss ss sO}", "type", "keep", "id", container->id, "note", record);
    channel_send(driver->keeper, message, fds, fds[KEPT_NETWORK] < 0 ? KEPT_NETWORK : KEPT_COUNT);
}

static void drop_from_keeper(struct driver *driver, const char *id)
{
    if (driver->keeper)
        channel_send(driver->keeper, json_pack("{ss ss}", "type", "drop", "id", id), NULL, 0);
}

void adoption_take_from_keeper(struct container *container)
{
    struct driver *driver = container->driver;
    drop_from_keeper(driver, container->id);
    if (!container->program)
        code_store_release_epoch(driver->code, json_text_at(container->record, "epoch", ""));
}

static void adopt(struct driver *driver, struct packet *kept)
{
    json_t *record = json_at(kept->message, "note");
    struct container *container = container_new(driver, json_text_at(kept->message, "id", ""),
                                                (uid_t)json_int_at(record, "uid", 0));
    container->record = json_incref(record);
    container->pidfd = packet_take_fd(kept, KEPT_PIDFD);
    container->load.is_template = json_bool_at(record, "template", false);
    container->load.code_us = json_int_at(record, "codeUs", 0);
    container->network_bytes = json_int_at(record, "networkBytes", 0);
    container->limits.memory = json_int_at(record, "memory", 0);
    container->limits.millicores = json_int_at(record, "millicores", 0);
    container->limits.processes = json_int_at(record, "processes", 0);
    code_store_hold_epoch(driver->code, json_text_at(record, "epoch", ""));

    container_connect(container, packet_take_fd(kept, KEPT_CONTROL),
                      packet_take_fd(kept, KEPT_LOG));
    if (kept->fd_count > KEPT_NETWORK)
        container_adopt_network(container, packet_take_fd(kept, KEPT_NETWORK));
    output_attribute(container->output, json_text_at(record, "function", ""),
                     json_int_at(record, "revision", 0));
    output_forget_words(container->output);

    channel_send(container->control, json_pack("{ss}", "type", "report"), NULL, 0);
    container_enter_state(container, CONTAINER_REPORTING, REPORT_TIMEOUT_MS);
}

void adoption_on_report(struct container *container, const json_t *message, int pidfd)
{
    int64_t number = json_int_at(message, "instance", 0);
    if (text_equal(json_text_at(message, "type", ""), "reported")) {
        container->last_fork = CLAMP(json_int_at(message, "last", 0), 0, INT64_MAX / 2);
        container->is_frozen = json_bool_at(message, "frozen", false);
        if (container->is_frozen)
            container->spare = LIST_FIRST(&container->forks, struct fork, node);
        container_enter_state(container, CONTAINER_LOADED, -1);
    } else if (number == 0) {
        container->runtime_pid = process_id(pidfd);
    } else if (number > 0 && container->forks.length < MOST_REPORTED_FORKS &&
               !forks_find(container, number)) {
        struct fork *fork = forks_add(container, number);
        fork->has_started = true;
        fork->pid = process_id(pidfd);
    }
}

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

    if (packet->is_cut) {
        /* The sandbox ends once nobody holds its control socket. */
        log_warning("a sandbox cannot be adopted: %s", strerror(EMFILE));
        drop_from_keeper(driver, json_text_at(packet->message, "id", ""));
    } else if (text_equal(json_text_at(packet->message, "type", ""), "keep")) {
        adoption->unsettled++;
        adopt(driver, packet);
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
