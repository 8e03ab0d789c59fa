#include "executor/local/container.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "executor/loading.h"
#include "executor/local/adoption.h"
#include "executor/local/forks.h"
#include "executor/local/output.h"
#include "executor/local/pool.h"
#include "executor/local/program.h"
#include "sandbox/host.h"
#include "sandbox/launcher.h"
#include "sandbox/network.h"

enum {
    BOOT_TIMEOUT_MS = 120000,
    END_TIMEOUT_MS = 2000, /* for the agent to pass on the last logs */
};

/* A function's defaults, with one process more for the agent: most starts then change no limit. */
static const struct cgroup_limits generic_limits = {256 * MIB, 1000, 257};

static struct slice uid_key(const uid_t *uid)
{
    return (struct slice){(const char *)uid, sizeof *uid};
}

void container_enter_state(struct container *container, enum container_state state,
                           int64_t timeout_ms)
{
    bool was_reporting = container->state == CONTAINER_REPORTING;
    container->state = state;
    if (timeout_ms >= 0)
        timer_start(container->deadline, timeout_ms);
    else
        timer_stop(container->deadline);
    if (was_reporting)
        adoption_on_settled(container->driver->adoption);
}

/* Asks the agent to end everything. The first reason given is the one that counts. */
static void end(struct container *container, const char *reason, bool transient)
{
    if (!container->failure && reason) {
        container->failure = xstrdup(reason);
        container->failure_is_transient = transient;
    }
    if (container->state == CONTAINER_ENDING)
        return;
    list_remove(&container->code_waiter.node);
    if (container->pool)
        pool_on_lost(container->pool, container, container->failure);
    if (container->control)
        shutdown(channel_socket(container->control), SHUT_WR);
    container_enter_state(container, CONTAINER_ENDING, container->control ? END_TIMEOUT_MS : 0);
}

static void report_exit(const struct container *container)
{
    AUTO_FREE char *id = container_instance_id(container, 0);
    const struct cgroup_tree *cgroups = &container->driver->cgroups;
    bool was_killed = cgroup_ran_out_of_memory(cgroups, id);
    struct container_exit exit = {
        .message = container->failure,
        .out_of_memory = container->hit_rlimit || was_killed,
        .was_below_limit = was_killed && cgroup_kept_below_limit(cgroups, id),
        .transient = container->failure_is_transient,
    };
    container->driver->setup.container_events->on_exit(0, &exit, container->owner);
}

static void release(struct container *container)
{
    struct driver *driver = container->driver;
    AUTO_FREE char *id = container_instance_id(container, 0);
    janitor_remove_instance(driver->janitor, id);
    LIST_FOR_EACH(fork, &container->forks, struct fork, node)
        forks_remove(container, fork);

    if (container->record)
        adoption_take_from_keeper(container);
    map_remove(&driver->containers, slice_of(container->id));
    map_remove(&driver->uids, uid_key(&container->uid));

    program_release(container->program);
    channel_free(container->control);
    network_free(container->network);
    output_free(container->output);
    timer_free(container->deadline);
    close_fd(&container->pidfd);
    json_decref(container->order.files);
    json_decref(container->order.note);
    json_decref(container->record);
    free(container->failure);
    free(container->network_mode);
    free(container->id);
    free(container);
}

static void finish(void *arg)
{
    struct container *container = arg;
    bool died_in_pool = container->load.from_pool && !container->record;
    end(container, "the sandbox ended unexpectedly", died_in_pool);
    if (container->pidfd >= 0)
        process_kill(container->pidfd);
    if (container->output)
        output_drain(container->output);

    if (container->owner)
        report_exit(container);
    release(container);
}

static void on_deadline(void *arg)
{
    struct container *container = arg;
    if (container->state == CONTAINER_ENDING) {
        finish(container);
    } else if (container->state == CONTAINER_LOADING) {
        AUTO_FREE char *reason = loading_timeout_reason(&container->program->revision);
        end(container, reason, false);
    } else {
        end(container, "the runtime did not answer in time", false);
    }
}

static void end_phase(struct container *container, const char *name)
{
    loading_end_phase(&container->load.phases, name, &container->phase_began_us);
}

static int furnish(struct container *container, struct error *err)
{
    const struct driver *driver = container->driver;
    const struct program *program = container->program;
    const struct revision *revision = &program->revision;

    AUTO_FREE char *id = container_instance_id(container, 0);
    struct cgroup_limits limits = {revision->memory, revision->millicores, revision->processes + 1};
    int r = cgroup_limit(&driver->cgroups, id, &container->limits, &limits, err);
    return r < 0 ? r : program_mount(program, container->pidfd, err);
}

static void specialize_if_ready(struct container *container)
{
    const struct program *program = container->program;
    if (container->state != CONTAINER_GENERIC || !program || !code_folder(program->code))
        return;

    struct error err;
    int r = furnish(container, &err);
    if (r < 0) {
        end(container, err.message, r == -ESRCH && container->load.from_pool);
        return;
    }
    channel_send(container->control, program_specialize_message(program, &container->order), NULL,
                 0);
    json_decref(take_ptr(&container->order.files));
    end_phase(container, "mount");
    container_enter_state(container, CONTAINER_LOADING, program->revision.load_timeout_ms);
}

static void on_code(struct code_waiter *waiter, const struct error *err, bool transient)
{
    struct container *container = CONTAINER_OF(waiter, struct container, code_waiter);
    if (err) {
        end(container, err->message, transient);
        return;
    }
    end_phase(container, "fetch");
    specialize_if_ready(container);
}

static void become_generic(void *arg)
{
    struct container *container = arg;
    if (container->state != CONTAINER_LINKING)
        return;
    container->network_bytes = container->network ? network_memory(container->network) : 0;
    container_enter_state(container, CONTAINER_GENERIC, -1);
    if (container->pool) {
        pool_on_generic(container->pool, container);
        return;
    }
    end_phase(container, "boot");
    specialize_if_ready(container);
}

/* A network that has worked may work again; one that could not be made will not. */
static void on_network_lost(const char *reason, void *arg)
{
    struct container *container = arg;
    end(container, reason, container->state != CONTAINER_LINKING);
}

static const struct network_events network_events = {become_generic, on_network_lost};

void container_adopt_network(struct container *container, int line)
{
    container->network = network_adopt(container->driver->loop, line, &network_events, container);
}

/* The agent's pidfd and the runtime's readiness come in either order. */
static void link_if_ready(struct container *container)
{
    if (container->state != CONTAINER_LINKING || container->pidfd < 0)
        return;
    if (network_has_uplink(container->network_mode))
        container->network = network_start(container->driver->loop, container->network_mode,
                                           container->pidfd, &network_events, container);
    else
        become_generic(container);
}

static void on_launched(struct container *container, struct packet *packet)
{
    if (packet->is_cut) {
        struct error err;
        error_set(&err, -EMFILE, "take hold of the sandbox");
        end(container, err.message, false);
        return;
    }
    container->pidfd = packet_take_fd(packet, 0);
    link_if_ready(container);
}

static void on_ready(struct container *container, int pidfd)
{
    container->runtime_pid = process_id(pidfd);
    container_enter_state(container, CONTAINER_LINKING, BOOT_TIMEOUT_MS);
    link_if_ready(container);
}

static void on_loaded(struct container *container, struct packet *packet)
{
    container->load.code_us = clock_now_us() - container->phase_began_us;
    end_phase(container, "load");
    container_enter_state(container, CONTAINER_LOADED, -1);
    output_forget_words(container->output);

    struct container_load *load = &container->load;
    if (container->order.as_template)
        load->unforkable = json_text_at(packet->message, "unforkable", NULL);
    load->is_template = container->order.as_template && !load->unforkable;
    adoption_leave_with_keeper(container);
    if (packet->fd_count > 0)
        program_save_cache(container->program, packet_take_fd(packet, 0));

    container->driver->setup.container_events->on_loaded(load, container->owner);
    load->unforkable = NULL;
}

static void on_failed(struct container *container, const json_t *message)
{
    struct pool *pool = container->program ? container->program->pool : container->pool;
    if (pool && container->pidfd < 0)
        pool_distrust_launcher(pool);
    end(container, json_text_at(message, "message", "the sandbox failed"), false);
}

static void on_runtime_exited(struct container *container, const json_t *message)
{
    static const char *const moments[CONTAINER_ENDING + 1] = {
        [CONTAINER_BOOTING] = " before the runtime was ready",
        [CONTAINER_LOADING] = " while loading",
    };
    container->hit_rlimit = json_bool_at(message, "outOfMemory", false);
    output_drain(container->output);

    const char *moment = moments[container->state];
    struct process_ending ending = process_describe_ending((int)json_int_at(message, "status", -1));
    AUTO_FREE char *reason = xasprintf("the process %s%s%s", ending.text, moment ? moment : "",
                                       output_last_words(container->output));
    end(container, reason, container->state == CONTAINER_GENERIC && container->load.from_pool);
}

/* Each message counts only in the state that expects it, since the agent lives with user code. */
static void on_packet(struct packet *packet, void *arg)
{
    struct container *container = arg;
    enum container_state state = container->state;
    const char *type = json_text_at(packet->message, "type", "");
    int64_t number = json_int_at(packet->message, "instance", 0);
    int fd = packet->fd_count ? packet->fds[0] : -1;

    if (text_equal(type, "launched") && container->pidfd < 0) {
        on_launched(container, packet);
    } else if (text_equal(type, "ready") && state == CONTAINER_BOOTING) {
        on_ready(container, fd);
    } else if (text_equal(type, "loaded") && state == CONTAINER_LOADING) {
        on_loaded(container, packet);
    } else if (text_equal(type, "failed")) {
        on_failed(container, packet->message);
    } else if (text_equal(type, "started")) {
        forks_on_started(container, number, fd);
    } else if (text_equal(type, "frozen") && container->is_frozen && container->owner) {
        container->driver->setup.container_events->on_frozen(container->owner);
    } else if (text_equal(type, "exited") && number == 0) {
        on_runtime_exited(container, packet->message);
    } else if (text_equal(type, "exited")) {
        forks_on_exited(container, number, (int)json_int_at(packet->message, "status", -1));
    } else if ((text_equal(type, "running") || text_equal(type, "reported")) &&
               state == CONTAINER_REPORTING) {
        adoption_on_report(container, packet->message, fd);
    }
}

struct container *container_new(struct driver *driver, const char *id, uid_t uid)
{
    struct container *container = xmalloc(sizeof *container);
    *container = (struct container){
        .driver = driver,
        .id = xstrdup(id),
        .pidfd = -1,
        .uid = uid,
        .deadline = timer_new(driver->loop, on_deadline, container),
        .code_waiter.done = on_code,
    };
    map_put(&driver->containers, slice_of(id), container);
    if (uid != 0)
        map_put(&driver->uids, uid_key(&uid), container);
    return container;
}

void container_connect(struct container *container, int control, int log)
{
    static const struct channel_events events = {on_packet, finish};
    struct driver *driver = container->driver;
    container->control = channel_new(driver->loop, control, &events, container);
    container->output = output_new(driver->loop, log, driver->setup.logs, container->id);
}

static uid_t choose_uid(struct driver *driver)
{
    uid_t uid;
    do
        uid = HOST_FIRST_UID + driver->next_uid++ % HOST_UID_COUNT;
    while (map_get(&driver->uids, uid_key(&uid)));
    return uid;
}

static int launch(struct container *container, struct launcher *launcher, struct error *err)
{
    int r = network_check(container->network_mode, container->driver->isolated, err);
    if (r < 0)
        return r;

    CLEANUP(berth_close) struct berth berth = {0};
    r = berth_open(container, 0, &generic_limits, &berth, err);
    if (r < 0)
        return r;
    container->limits = generic_limits;

    AUTO_CLOSE int control = -1;
    AUTO_CLOSE int agent_control = -1;
    r = packet_pair(&control, &agent_control, err);
    if (r < 0)
        return r;
    int log[2];
    if (pipe2(log, O_CLOEXEC) < 0)
        return error_set(err, -errno, "make a log pipe");
    AUTO_CLOSE int agent_log = log[1];
    container_connect(container, take_fd(&control), log[0]);

    int fds[PACKET_MAX_FDS] = {agent_control, agent_log};
    memcpy(fds + 2, berth.fds, berth.count * sizeof(int));
    AUTO_FREE char *id = container_instance_id(container, 0);
    AUTO_FREE char *scratch = janitor_scratch_path(id);
    struct launch request = {
        .network = container->network_mode,
        .uid = container->uid,
        .for_pool = container->pool != NULL,
        .scratch = scratch,
        .fds = fds,
        .fd_count = 2 + berth.count,
    };
    return launcher_launch(launcher, &request, err);
}

struct container *container_launch(struct driver *driver, struct launcher *launcher,
                                   const char *network, struct pool *pool)
{
    /* The clock makes ids that no earlier executor has used. */
    driver->last_id = MAX(driver->last_id + 1, clock_now_us());
    AUTO_FREE char *id = xasprintf("%" PRIx64, driver->last_id);
    struct container *container =
        container_new(driver, id, driver->own_uids ? choose_uid(driver) : 0);
    container->network_mode = xstrdup(network);
    container_enter_state(container, CONTAINER_BOOTING, BOOT_TIMEOUT_MS);
    if (pool)
        pool_on_booting(pool, container);

    struct error err;
    if (launch(container, launcher, &err) < 0)
        end(container, err.message, false);
    return container;
}

struct container *container_start(struct program *program, const struct container_order *order,
                                  void *owner)
{
    int64_t began = clock_now_us();
    struct container *container = pool_take(program->pool);
    container->owner = owner;
    container->program = program_hold(program);
    container->order = *order;
    json_incref(order->files);
    json_incref(order->note);
    container->load.from_pool = container->state == CONTAINER_GENERIC;
    container->phase_began_us = began;
    if (container->state == CONTAINER_ENDING)
        return container;

    output_attribute(container->output, program->revision.function_uid, program->revision.number);
    if (code_folder(program->code))
        specialize_if_ready(container);
    else
        code_wait(program->code, &container->code_waiter);
    return container;
}

void container_stop(struct container *container, int64_t instance)
{
    if (instance == 0)
        end(container, "it was stopped", false);
    else
        forks_stop(container, instance);
}
