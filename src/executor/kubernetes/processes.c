#include "executor/kubernetes/processes.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "executor/kubernetes/control.h"

enum {
    ANSWER_TIMEOUT_MS = 30000, /* for a fork to start or to end; longer than a pod may be silent */
    MEMORY_FRESH_US = 1000000,
    CPU_FRESH_US = 100000,
};

#define LONGEST_RUN_US ((int64_t)1 << 50) /* 35 years */

struct process {
    struct list_node node;
    int64_t number;
    bool has_started, is_stopping;

    int64_t bytes, cpu_us, measured_at_us, asked_at_us;
    double cpu_share; /* between the last two measurements; negative until there are two */
    int64_t told_us, told_at_us;
    int64_t ran_us; /* cpu_us also has its waits for a CPU */
};

static struct control *control_of(const struct container *container)
{
    return container->pod ? container->pod->control : NULL;
}

static struct process *find(const struct container *container, int64_t number)
{
    LIST_FOR_EACH(process, &container->processes, struct process, node)
        if (process->number == number)
            return process;
    return NULL;
}

static struct process *add(struct container *container, int64_t number)
{
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){.number = number, .bytes = -1, .cpu_share = -1, .ran_us = -1};
    list_append(&container->processes, &process->node);
    return process;
}

void processes_add(struct container *container, int64_t number)
{
    add(container, number)->has_started = true;
}

void processes_release(struct container *container)
{
    LIST_FOR_EACH(process, &container->processes, struct process, node)
        free(process);
    container->processes = (struct list){0};
}

static void await_answers(struct container *container)
{
    if (container->state != TENANT_LOADED)
        return;
    timer_stop(container->deadline);
    LIST_FOR_EACH(process, &container->processes, struct process, node)
        if (!process->has_started || process->is_stopping)
            timer_start(container->deadline, ANSWER_TIMEOUT_MS);
}

static void order(const struct container *container, const char *type, int64_t number)
{
    control_send(control_of(container),
                 json_pack("{ss sI}", "type", type, "instance", (json_int_t)number));
}

int processes_fork(struct container *container, struct container_fork *ret, struct error *err)
{
    if (container->state != TENANT_LOADED)
        return error_say(err, -ESRCH, "the template has ended");
    container->is_frozen = false; /* A fork thaws it. */
    struct process *process = add(container, ++container->last_fork);
    order(container, "fork", process->number);
    await_answers(container);
    *ret = (struct container_fork){.instance = process->number};
    return 0;
}

void processes_stop(struct container *container, int64_t number)
{
    struct process *process = find(container, number);
    if (!process || container->state != TENANT_LOADED)
        return;
    process->is_stopping = true;
    order(container, "stop", number);
    await_answers(container);
}

void processes_set_frozen(struct container *container, bool frozen)
{
    if (container->state != TENANT_LOADED || frozen == container->is_frozen)
        return;
    container->is_frozen = frozen;
    control_say(control_of(container), frozen ? "freeze" : "thaw");
}

/* Usage */

/* One answer covers them all, so instance 0 keeps the time of the last question. */
static void refresh(const struct container *container, int64_t fresh_us)
{
    struct process *first = find(container, 0);
    int64_t now = clock_now_us();
    if (!first || now - first->asked_at_us < fresh_us)
        return;
    first->asked_at_us = now;
    control_say(control_of(container), "measure");
}

int64_t processes_memory(const struct container *container, int64_t number)
{
    const struct process *process = find(container, number);
    refresh(container, MEMORY_FRESH_US);
    return process ? process->bytes : -1;
}

int64_t processes_cpu_time(const struct container *container, int64_t number)
{
    const struct process *process = find(container, number);
    refresh(container, MEMORY_FRESH_US);
    return process ? process->ran_us : -1;
}

/* The gauge divides by the time between its own looks, and not between the gate's answers. So it is
 * shown a count that runs on at the rate that was last measured. */
struct cpu_demand processes_cpu_demand(const struct container *container, int64_t number)
{
    struct process *process = find(container, number);
    refresh(container, CPU_FRESH_US);
    if (!process || process->cpu_share < 0)
        return (struct cpu_demand){.us = -1};

    int64_t now = clock_now_us();
    if (process->told_at_us)
        process->told_us += (int64_t)(process->cpu_share * (double)(now - process->told_at_us));
    process->told_at_us = now;
    return (struct cpu_demand){.us = process->told_us};
}

static void note_usage(struct process *process, const json_t *usage)
{
    int64_t now = clock_now_us();
    int64_t elapsed_us = now - process->measured_at_us;
    int64_t cpu_us = json_int_at(usage, "cpuUs", -1);
    process->bytes = MIN(json_int_at(usage, "bytes", -1), 1024 * GIB);
    process->ran_us = MIN(json_int_at(usage, "ranUs", -1), LONGEST_RUN_US);
    if (cpu_us < 0 || elapsed_us < CPU_FRESH_US / 2)
        return;
    if (process->measured_at_us && cpu_us >= process->cpu_us)
        process->cpu_share = MIN((double)(cpu_us - process->cpu_us) / (double)elapsed_us, 1.0);
    process->cpu_us = cpu_us;
    process->measured_at_us = now;
}

static void on_usage(struct container *container, const json_t *message)
{
    const json_t *usages = json_at(message, "instances");
    for (size_t i = 0; i < json_array_size(usages); i++) {
        const json_t *usage = json_array_get(usages, i);
        struct process *process = find(container, json_int_at(usage, "instance", -1));
        if (process)
            note_usage(process, usage);
    }
    if (container->awaits_weighing && container->is_frozen)
        container->driver->setup.container_events->on_frozen(container->owner);
    container->awaits_weighing = false;
}

/* What the gate says */

static void on_started(struct container *container, struct process *process)
{
    if (process->has_started)
        return;
    process->has_started = true;
    await_answers(container);
    container->driver->setup.container_events->on_forked(process->number, container->owner);
}

static void remove_fork(struct container *container, struct process *process,
                        struct container_exit exit)
{
    int64_t number = process->number;
    list_remove(&process->node);
    free(process);
    await_answers(container);
    exit.was_dismissed = container->is_leaving;
    container->driver->setup.container_events->on_exit(number, &exit, container->owner);
}

static void on_exited(struct container *container, struct process *process, const json_t *message)
{
    int status = (int)json_int_at(message, "status", -1);
    AUTO_FREE char *ending = xasprintf("the process %s", process_describe_ending(status).text);
    struct container_exit exit = {
        .message = status < 0 ? "the template could not fork" : ending,
        .out_of_memory = json_bool_at(message, "outOfMemory", false),
        .died_forking = !process->has_started && !process->is_stopping && !container->is_leaving,
    };
    remove_fork(container, process, exit);
}

void processes_on_message(struct container *container, const json_t *message)
{
    const char *type = json_text_at(message, "type", "");
    struct process *process = find(container, json_int_at(message, "instance", -1));
    if (text_equal(type, "started") && process) {
        on_started(container, process);
    } else if (text_equal(type, "exited") && process) {
        on_exited(container, process, message);
    } else if (text_equal(type, "usage")) {
        on_usage(container, message);
    } else if (text_equal(type, "frozen")) {
        container->awaits_weighing = true;
        refresh(container, 0);
    }
}

static bool is_listed(const json_t *numbers, int64_t number)
{
    for (size_t i = 0; i < json_array_size(numbers); i++)
        if (json_integer_value(json_array_get(numbers, i)) == number)
            return true;
    return false;
}

void processes_on_state(struct container *container, const json_t *state)
{
    if (json_bool_at(state, "frozen", false) != container->is_frozen)
        control_say(control_of(container), container->is_frozen ? "freeze" : "thaw");

    LIST_FOR_EACH(process, &container->processes, struct process, node) {
        if (process->number == 0)
            continue;
        if (process->number > json_int_at(state, "last", 0)) {
            order(container, "fork", process->number);
        } else if (is_listed(json_at(state, "instances"), process->number)) {
            on_started(container, process);
        } else {
            remove_fork(container, process, (struct container_exit){"the process ended"});
            continue;
        }
        if (process->is_stopping)
            order(container, "stop", process->number);
    }
}
