#include "executor/local/container.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "executor/local/adoption.h"
#include "executor/local/forks.h"
#include "executor/local/launcher.h"
#include "executor/local/output.h"
#include "executor/local/pool.h"
#include "executor/local/program.h"
#include "sandbox/host.h"
#include "sandbox/root.h"

enum {
    BOOT_TIMEOUT_MS = 120000,
    REPORT_TIMEOUT_MS = 5000,
    STOP_TIMEOUT_MS = 10000, /* for a template to report the end of a fork */
    END_TIMEOUT_MS = 2000,   /* for the agent to pass on the last logs */
    MOST_REPORTED_FORKS = 10000,
};

/* The descriptors that the keeper holds. */
enum { KEPT_CONTROL, KEPT_LOG, KEPT_PIDFD, KEPT_COUNT };

/* A function's defaults, with one process more for the agent: most starts then change no limit. */
static const struct cgroup_limits generic_limits = {256 * MIB, 1000, 257};

static struct slice uid_key(const uid_t *uid)
{
    return (struct slice){(const char *)uid, sizeof *uid};
}

static void enter_state(struct container *container, enum container_state state, int64_t timeout_ms)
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
    enter_state(container, CONTAINER_ENDING, container->control ? END_TIMEOUT_MS : 0);
}

/* fork is NULL for the container itself. */
static void report_exit(struct container *container, const struct fork *fork, const char *message)
{
    if (!container->owner)
        return;
    const struct cgroup_tree *cgroups = &container->driver->cgroups;
    int64_t instance = fork ? fork->number : 0;
    AUTO_FREE char *id = container_instance_id(container, instance);
    struct container_exit exit = {
        .message = message,
        .out_of_memory = cgroup_ran_out_of_memory(cgroups, id) || (!fork && container->hit_rlimit),
        .transient = !fork && container->failure_is_transient,
    };
    if (fork) {
        container->left_by_forks += cgroup_shared_memory(cgroups, id);
        exit.spends_template = container->left_by_forks > container->limits.memory;
        exit.died_forking = !fork->has_started && !fork->is_stopping;
    }
    container->driver->setup.container_events->on_exit(instance, &exit, container->owner);
}

static void release(struct container *container)
{
    struct driver *driver = container->driver;
    AUTO_FREE char *id = container_instance_id(container, 0);
    janitor_remove_instance(driver->janitor, id);
    LIST_FOR_EACH(fork, &container->forks, struct fork, node)
        forks_remove(container, fork);

    if (container->record && driver->keeper)
        channel_send(driver->keeper, json_pack("{ss ss}", "type", "drop", "id", container->id),
                     NULL, 0);
    if (container->record && !container->program)
        code_store_release_epoch(driver->code, json_text_at(container->record, "epoch", ""));
    map_remove(&driver->containers, slice_of(container->id));
    map_remove(&driver->uids, uid_key(&container->uid));

    program_release(container->program);
    channel_free(container->control);
    output_free(container->output);
    timer_free(container->deadline);
    close_fd(&container->pidfd);
    json_decref(container->order.files);
    json_decref(container->order.note);
    json_decref(container->record);
    free(container->failure);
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

    report_exit(container, NULL, container->failure);
    release(container);
}

static void on_deadline(void *arg)
{
    struct container *container = arg;
    if (container->state == CONTAINER_ENDING) {
        finish(container);
    } else if (container->state == CONTAINER_LOADING) {
        AUTO_FREE char *reason =
            xasprintf("the code did not load within its loadTimeout of %s",
                      duration_format(container->program->revision.load_timeout_ms).text);
        end(container, reason, false);
    } else {
        end(container, "the runtime did not answer in time", false);
    }
}

static void end_phase(struct container *container, const char *name)
{
    struct container_phases *phases = &container->load.phases;
    int64_t now = clock_now_us();
    if (phases->count < CONTAINER_MAX_PHASES) {
        phases->items[phases->count].name = name;
        phases->items[phases->count++].us = now - container->phase_began_us;
    }
    container->phase_began_us = now;
}

static int furnish(struct container *container, struct error *err)
{
    const struct driver *driver = container->driver;
    const struct program *program = container->program;
    const struct revision *revision = &program->revision;

    AUTO_FREE char *id = container_instance_id(container, 0);
    struct cgroup_limits limits = {revision->memory, revision->millicores, revision->processes + 1};
    int r = cgroup_limit(&driver->cgroups, id, &container->limits, &limits, err);
    if (r < 0 || !driver->isolated)
        return r;

    struct root_graft grafts[] = {{code_folder(program->code), ROOT_CODE},
                                  {program->cache, ROOT_CACHE}};
    return root_graft(container->pidfd, grafts, program->cache_state == CACHE_SAVED ? 2 : 1, err);
}

static void specialize_if_ready(struct container *container)
{
    const struct program *program = container->program;
    if (container->state != CONTAINER_GENERIC || container->pidfd < 0 || !program ||
        !code_folder(program->code))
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
    enter_state(container, CONTAINER_LOADING, program->revision.load_timeout_ms);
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

static void on_ready(struct container *container, int pidfd)
{
    container->runtime_pid = process_id(pidfd);
    enter_state(container, CONTAINER_GENERIC, -1);
    if (container->pool) {
        pool_on_generic(container->pool, container);
        return;
    }
    end_phase(container, "boot");
    specialize_if_ready(container);
}

static void leave_with_keeper(struct container *container)
{
    const struct revision *revision = &container->program->revision;
    const struct cgroup_limits *limits = &container->limits;
    container->record =
        json_pack("{ss ss sI sI sb s[III] sO}", "epoch", code_store_epoch(container->driver->code),
                  "function", revision->function_uid, "revision", (json_int_t)revision->number,
                  "uid", (json_int_t)container->uid, "template", container->load.is_template,
                  "limits", (json_int_t)limits->memory, (json_int_t)limits->millicores,
                  (json_int_t)limits->processes, "owner", container->order.note);

    json_object_set_new(container->record, "codeUs", json_integer(container->load.code_us));

    const int fds[KEPT_COUNT] = {
        [KEPT_CONTROL] = channel_socket(container->control),
        [KEPT_LOG] = output_pipe(container->output),
        [KEPT_PIDFD] = container->pidfd,
    };
    if (container->driver->keeper)
        channel_send(
            container->driver->keeper,
            json_pack("{ss ss sO}", "type", "keep", "id", container->id, "note", container->record),
            fds, KEPT_COUNT);
}

static void on_loaded(struct container *container, struct packet *packet)
{
    container->load.code_us = clock_now_us() - container->phase_began_us;
    end_phase(container, "load");
    enter_state(container, CONTAINER_LOADED, -1);
    output_forget_words(container->output);

    struct container_load *load = &container->load;
    if (container->order.as_template)
        load->unforkable = json_text_at(packet->message, "unforkable", NULL);
    load->is_template = container->order.as_template && !load->unforkable;
    leave_with_keeper(container);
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

static void on_exited(struct container *container, int64_t number, const json_t *message)
{
    int status = (int)json_int_at(message, "status", -1);
    struct process_ending ending = process_describe_ending(status);
    struct fork *fork = forks_find(container, number);
    if (fork) {
        AUTO_FREE char *reason = status < 0 ? xstrdup("the template could not fork")
                                            : xasprintf("the process %s", ending.text);
        report_exit(container, fork, reason);
        forks_remove(container, fork);
        forks_freeze_if_settled(container);
        if (container->state == CONTAINER_LOADED && !forks_any_stopping(container))
            timer_stop(container->deadline);
    } else if (number == 0) {
        container->hit_rlimit = json_bool_at(message, "outOfMemory", false);
        output_drain(container->output);
        const char *when = container->state == CONTAINER_LOADING   ? " while loading"
                           : container->state == CONTAINER_BOOTING ? " before the runtime was ready"
                                                                   : "";
        AUTO_FREE char *reason = xasprintf("the process %s%s%s", ending.text, when,
                                           output_last_words(container->output));
        end(container, reason, container->state == CONTAINER_GENERIC && container->load.from_pool);
    }
}

static void on_started(struct container *container, int64_t number, int pidfd)
{
    struct fork *fork = forks_find(container, number);
    if (!fork || fork->has_started)
        return;
    fork->has_started = true;
    fork->pid = process_id(pidfd);
    if (fork == container->spare)
        forks_freeze_if_settled(container);
    else if (container->owner)
        container->driver->setup.container_events->on_forked(number, container->owner);
}

static void on_report(struct container *container, const json_t *message, int64_t number, int pidfd)
{
    if (text_equal(json_text_at(message, "type", ""), "reported")) {
        container->last_fork = CLAMP(json_int_at(message, "last", 0), 0, INT64_MAX / 2);
        container->is_frozen = json_bool_at(message, "frozen", false);
        if (container->is_frozen)
            container->spare = LIST_FIRST(&container->forks, struct fork, node);
        enter_state(container, CONTAINER_LOADED, -1);
    } else if (number == 0) {
        container->runtime_pid = process_id(pidfd);
    } else if (number > 0 && container->forks.length < MOST_REPORTED_FORKS &&
               !forks_find(container, number)) {
        struct fork *fork = forks_add(container, number);
        fork->has_started = true;
        fork->pid = process_id(pidfd);
    }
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
        container->pidfd = packet_take_fd(packet, 0);
        specialize_if_ready(container);
    } else if (text_equal(type, "ready") && state == CONTAINER_BOOTING) {
        on_ready(container, fd);
    } else if (text_equal(type, "loaded") && state == CONTAINER_LOADING) {
        on_loaded(container, packet);
    } else if (text_equal(type, "failed")) {
        on_failed(container, packet->message);
    } else if (text_equal(type, "started")) {
        on_started(container, number, fd);
    } else if (text_equal(type, "frozen") && container->is_frozen && container->owner) {
        container->driver->setup.container_events->on_frozen(container->owner);
    } else if (text_equal(type, "exited")) {
        on_exited(container, number, packet->message);
    } else if ((text_equal(type, "running") || text_equal(type, "reported")) &&
               state == CONTAINER_REPORTING) {
        on_report(container, packet->message, number, fd);
    }
}

static struct container *create(struct driver *driver, const char *id, uid_t uid)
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

static void connect_to_agent(struct container *container, int control, int log)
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
    CLEANUP(berth_close) struct berth berth = {0};
    int r = berth_open(container, 0, &generic_limits, &berth, err);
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
    connect_to_agent(container, take_fd(&control), log[0]);

    int fds[PACKET_MAX_FDS] = {agent_control, agent_log};
    memcpy(fds + 2, berth.fds, berth.count * sizeof(int));
    return launcher_launch(launcher, container, fds, 2 + berth.count, err);
}

struct container *container_launch(struct driver *driver, struct launcher *launcher,
                                   struct pool *pool)
{
    /* The clock makes ids that no earlier executor has used. */
    driver->last_id = MAX(driver->last_id + 1, clock_now_us());
    AUTO_FREE char *id = xasprintf("%" PRIx64, driver->last_id);
    struct container *container = create(driver, id, driver->own_uids ? choose_uid(driver) : 0);
    enter_state(container, CONTAINER_BOOTING, BOOT_TIMEOUT_MS);
    if (pool)
        pool_on_booting(pool, container);

    struct error err;
    if (launch(container, launcher, &err) < 0)
        end(container, err.message, false);
    return container;
}

struct container *container_adopt(struct driver *driver, struct packet *kept)
{
    json_t *record = json_at(kept->message, "note");
    const json_t *limits = json_at(record, "limits");
    struct container *container =
        create(driver, json_text_at(kept->message, "id", ""), (uid_t)json_int_at(record, "uid", 0));
    container->record = json_incref(record);
    container->pidfd = packet_take_fd(kept, KEPT_PIDFD);
    container->load.is_template = json_bool_at(record, "template", false);
    container->load.code_us = json_int_at(record, "codeUs", 0);
    container->limits = (struct cgroup_limits){
        json_integer_value(json_array_get(limits, 0)),
        json_integer_value(json_array_get(limits, 1)),
        json_integer_value(json_array_get(limits, 2)),
    };
    code_store_hold_epoch(driver->code, json_text_at(record, "epoch", ""));

    connect_to_agent(container, packet_take_fd(kept, KEPT_CONTROL), packet_take_fd(kept, KEPT_LOG));
    output_attribute(container->output, json_text_at(record, "function", ""),
                     json_int_at(record, "revision", 0));
    output_forget_words(container->output);

    channel_send(container->control, json_pack("{ss}", "type", "report"), NULL, 0);
    enter_state(container, CONTAINER_REPORTING, REPORT_TIMEOUT_MS);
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
    struct fork *fork = forks_find(container, instance);
    if (instance == 0) {
        end(container, "it was stopped", false);
    } else if (fork && container->state == CONTAINER_LOADED) {
        fork->is_stopping = true;
        timer_start(container->deadline, STOP_TIMEOUT_MS);
        channel_send(container->control,
                     json_pack("{ss sI}", "type", "stop", "instance", (json_int_t)instance), NULL,
                     0);
    }
}
