#include "pod/tenant.h"

#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "model/pod_setup.h"
#include "pod/callout.h"
#include "pod/forks.h"
#include "pod/logs.h"
#include "pod/move_in.h"
#include "pod/order.h"

enum { BOOT_TIMEOUT_MS = 600000 }; /* which includes pulling the other container's image */

/* An order may come while the runtime still boots, so the two have a stage each. */
enum runtime_stage { BOOTING, GENERIC, LOADING, LOADED, ENDING, SPENT };
enum code_stage { CODE_UNORDERED, CODE_AWAITED, CODE_UNPACKING, CODE_IN_PLACE };

struct ending {
    char *message; /* NULL until there is one */
    int status;
    bool is_exit;     /* and not a failure to load */
    bool tells_words; /* the message is to end with the last of stderr */
    bool transient, out_of_memory;
};

struct tenant {
    struct tenant_setup gate;
    struct inner *inner; /* NULL in a pod that was spent before we began */
    struct logs *logs;
    struct callout *callout;
    struct forks forks;

    enum runtime_stage stage;
    enum code_stage code;
    struct timer *deadline;
    json_t *order;           /* until the agent has it */
    json_t *note, *log_mark; /* kept for the next executor */
    int64_t load_timeout_ms, phase_began_us, unpack_us, code_us;
    bool is_template, is_frozen, is_measuring, is_leaving;

    struct ending ending;
    void (*on_left)(void *arg);
    void *on_left_arg;
};

static void tell_executor(struct tenant *tenant, json_t *message)
{
    control_send(tenant->gate.control, message);
}

static const char *state_name(const struct tenant *tenant)
{
    if (tenant->stage >= ENDING)
        return "spent";
    if (tenant->stage == LOADED)
        return "loaded";
    if (tenant->code != CODE_UNORDERED)
        return "loading";
    return tenant->stage == GENERIC ? "generic" : "booting";
}

static void tell_state(struct tenant *tenant)
{
    json_t *state = json_pack(
        "{ss ss sO* sb sb sI so sI sb}", "type", "state", "state", state_name(tenant), "note",
        tenant->note, "template", tenant->is_template, "frozen", tenant->is_frozen, "codeUs",
        (json_int_t)tenant->code_us, "instances", forks_list(&tenant->forks), "last",
        (json_int_t)tenant->forks.last, "leaving", tenant->is_leaving);
    json_object_set(state, "mark", tenant->log_mark);
    if (tenant->ending.message) {
        json_object_set_new(state, "message", json_text(slice_of(tenant->ending.message)));
        json_object_set_new(state, "outOfMemory", json_boolean(tenant->ending.out_of_memory));
    }
    tell_executor(tenant, state);
}

/* Ending */

/* The first ending given is the one that counts. It is told once the agent has gone. */
static void end(struct tenant *tenant, const char *message, struct ending ending)
{
    if (tenant->stage >= ENDING)
        return;
    tenant->ending = ending;
    tenant->ending.message = xstrdup(message);
    tenant->ending.is_exit |= tenant->stage == LOADED;
    tenant->stage = ENDING;
    timer_stop(tenant->deadline);
    forks_clear(&tenant->forks);
    logs_hurry(tenant->logs);
    inner_end(tenant->inner);
}

static void fail(struct tenant *tenant, const char *message, bool transient)
{
    end(tenant, message, (struct ending){.status = SIGKILL, .transient = transient});
}

static void end_with_process(struct tenant *tenant, const char *what, int status, bool hit_rlimit)
{
    static const char *const moments[SPENT + 1] = {
        [BOOTING] = " before the runtime was ready",
        [GENERIC] = " while the runtime waited for a function",
        [LOADING] = " while loading",
    };
    if (tenant->stage >= ENDING)
        return;
    AUTO_FREE char *message = xasprintf("%s%s", what, moments[tenant->stage] ?: "");
    struct ending ending = {
        .status = status,
        .is_exit = true,
        .tells_words = true,
        .transient = tenant->stage == GENERIC,
        .out_of_memory = hit_rlimit || inner_ran_out_of_memory(tenant->inner),
    };
    end(tenant, message, ending);
}

static void tell_ending(struct tenant *tenant)
{
    const struct ending *ending = &tenant->ending;
    tell_executor(tenant,
                  json_pack("{ss si si sb sb so}", "type", ending->is_exit ? "exited" : "failed",
                            "instance", 0, "status", ending->status, "outOfMemory",
                            ending->out_of_memory, "transient", ending->transient, "message",
                            json_text(slice_of(ending->message))));
}

static void finish_leaving(struct tenant *tenant)
{
    if (tenant->logs)
        logs_abandon(tenant->logs);
    tenant->on_left(tenant->on_left_arg);
}

static void on_agent_gone(void *arg)
{
    struct tenant *tenant = arg;
    end_with_process(tenant, "the function's container ended", SIGKILL, false);
    tenant->stage = SPENT;
    logs_flush(tenant->logs);

    struct ending *ending = &tenant->ending;
    if (ending->tells_words) {
        AUTO_FREE char *bare = ending->message;
        ending->message = xasprintf("%s%s", bare, logs_last_words(tenant->logs));
    }
    if (!tenant->is_leaving)
        log_info("the pod is spent: %s", ending->message);
    if (tenant->code == CODE_UNORDERED)
        tell_state(tenant);
    else
        tell_ending(tenant);
    if (tenant->on_left)
        finish_leaving(tenant);
}

static void on_deadline(void *arg)
{
    struct tenant *tenant = arg;
    bool is_late = tenant->code == CODE_AWAITED;
    if (!is_late && tenant->stage == BOOTING) {
        fail(tenant, "the runtime did not answer in time", false);
        return;
    }
    AUTO_FREE char *reason = xasprintf("the code did not %s within its loadTimeout of %s",
                                       is_late ? "reach the pod" : "load",
                                       duration_format(tenant->load_timeout_ms).text);
    fail(tenant, reason, is_late);
}

/* Loading */

static void load_if_ready(struct tenant *tenant)
{
    if (tenant->stage != GENERIC || tenant->code != CODE_IN_PLACE)
        return;
    AUTO_JSON json_t *order = take_ptr(&tenant->order);
    AUTO_FREE char *root = pod_path(POD_CODE);
    AUTO_FREE char *call_socket = pod_path(POD_CALL_SOCKET);
    inner_send(tenant->inner, order_for_agent(order, root, call_socket), NULL, 0);
    tenant->stage = LOADING;
    tenant->phase_began_us = clock_now_us();
    timer_start(tenant->deadline, tenant->load_timeout_ms);
}

static void on_moved_in(const struct error *err, void *arg)
{
    struct tenant *tenant = arg;
    tenant->code = CODE_IN_PLACE;
    tenant->unpack_us = clock_now_us() - tenant->phase_began_us;
    if (err)
        fail(tenant, err->message, false);
    else
        load_if_ready(tenant);
    inbox_close(tenant->gate.inbox);
}

static void tenant_note_bundle(struct tenant *tenant)
{
    if (tenant->code != CODE_AWAITED || tenant->stage >= ENDING ||
        !move_in(tenant->gate.loop, tenant->gate.inbox, tenant->order, on_moved_in, tenant))
        return;
    tenant->code = CODE_UNPACKING;
    tenant->phase_began_us = clock_now_us();
    if (tenant->stage == BOOTING)
        timer_start(tenant->deadline, BOOT_TIMEOUT_MS);
    else
        timer_stop(tenant->deadline);
}

static void take_order(struct tenant *tenant, const json_t *order)
{
    struct calls_terms terms = order_terms(order);
    calls_admit(tenant->gate.calls, &terms);
    callout_direct(tenant->callout, json_text_at(order, "call.address", NULL));
    logs_set_mode(tenant->logs, LOGS_LOADING);

    tenant->code = CODE_AWAITED;
    tenant->order = json_incref((json_t *)order);
    tenant->note = json_incref(json_at(order, "note"));
    tenant->is_template = json_bool_at(order, "template", false);
    tenant->load_timeout_ms = json_int_at(order, "loadTimeout", MINUTE_MS);
    timer_start(tenant->deadline, tenant->load_timeout_ms);
    tenant_note_bundle(tenant);
}

/* An order that is refused changes nothing. */
static void specialize(struct tenant *tenant, const json_t *order)
{
    struct error err;
    int r = order_check(order, &err);
    bool is_free = tenant->code == CODE_UNORDERED && tenant->stage < ENDING && !tenant->is_leaving;
    if (r == 0 && is_free) {
        take_order(tenant, order);
        return;
    }
    const char *reason =
        r < 0 ? err.message : "the pod is not generic: it serves one revision in its life";
    tell_executor(tenant, json_pack("{ss so sb}", "type", "failed", "message",
                                    json_text(slice_of(reason)), "transient", r == 0));
}

static void on_ready(struct tenant *tenant)
{
    tenant->stage = GENERIC;
    if (tenant->code != CODE_AWAITED)
        timer_stop(tenant->deadline);
    if (tenant->code == CODE_UNORDERED)
        tell_state(tenant);
    load_if_ready(tenant);
}

static void on_loaded(struct tenant *tenant, const json_t *message)
{
    const char *unforkable = tenant->is_template ? json_text_at(message, "unforkable", NULL) : NULL;
    tenant->stage = LOADED;
    tenant->code_us = clock_now_us() - tenant->phase_began_us;
    tenant->is_template &= !unforkable;
    timer_stop(tenant->deadline);
    logs_set_mode(tenant->logs, LOGS_SERVING);
    if (!tenant->is_template)
        forks_publish(&tenant->forks, 0);
    tell_executor(tenant, json_pack("{ss ss* sI sI}", "type", "loaded", "unforkable", unforkable,
                                    "codeUs", (json_int_t)tenant->code_us, "unpackUs",
                                    (json_int_t)tenant->unpack_us));
}

/* Instances */

static void tell_fork_exit(struct tenant *tenant, int64_t number, int status, bool out_of_memory)
{
    tell_executor(tenant,
                  json_pack("{ss sI si sb}", "type", "exited", "instance", (json_int_t)number,
                            "status", status, "outOfMemory", out_of_memory));
}

static void fork_instance(struct tenant *tenant, int64_t number)
{
    if (number <= tenant->forks.last || tenant->stage != LOADED)
        return;
    struct error err;
    int r = tenant->is_template ? forks_start(&tenant->forks, number, &err)
                                : error_say(&err, -EINVAL, "the function is no template");
    if (r < 0) {
        log_warning("no instance was forked: %s", err.message);
        tell_fork_exit(tenant, number, -1, false);
        return;
    }
    tenant->is_frozen = false;
}

static void on_exited(struct tenant *tenant, int64_t number, const json_t *message)
{
    int status = (int)json_int_at(message, "status", -1);
    if (number == 0) {
        AUTO_FREE char *what = xasprintf("the process %s", process_describe_ending(status).text);
        end_with_process(tenant, what, status, json_bool_at(message, "outOfMemory", false));
        return;
    }
    bool was_killed = status == SIGKILL && !forks_is_stopping(&tenant->forks, number);
    if (forks_note_exit(&tenant->forks, number))
        tell_fork_exit(tenant, number, status,
                       was_killed && inner_ran_out_of_memory(tenant->inner));
}

static void tenant_stop(struct tenant *tenant, int64_t instance)
{
    if (instance == 0) {
        fail(tenant, "it was stopped", false);
    } else if (tenant->stage == LOADED) {
        forks_note_stop(&tenant->forks, instance);
        inner_send(tenant->inner,
                   json_pack("{ss sI}", "type", "stop", "instance", (json_int_t)instance), NULL, 0);
    }
}

static void set_frozen(struct tenant *tenant, bool frozen)
{
    if (tenant->stage != LOADED)
        return;
    tenant->is_frozen = frozen;
    inner_send(tenant->inner, json_pack("{ss}", "type", frozen ? "freeze" : "thaw"), NULL, 0);
}

/* Takes the reference to instances. */
static void tell_usage(struct tenant *tenant, json_t *instances)
{
    tenant->is_measuring = false;
    tell_executor(tenant, json_pack("{ss so}", "type", "usage", "instances", instances));
}

static void measure(struct tenant *tenant)
{
    if (tenant->stage != LOADED) {
        tell_usage(tenant, json_array());
    } else if (!tenant->is_measuring) {
        tenant->is_measuring = true;
        inner_send(tenant->inner, json_pack("{ss}", "type", "measure"), NULL, 0);
    }
}

static void keep_mark(struct tenant *tenant, json_t *mark)
{
    json_decref(tenant->log_mark);
    tenant->log_mark = json_incref(mark);
}

/* Messages */

/* Each message counts only in the stage that expects it, since the agent lives with user code. */
static void on_packet(struct packet *packet, void *arg)
{
    struct tenant *tenant = arg;
    const json_t *message = packet->message;
    const char *type = json_text_at(message, "type", "");
    int64_t number = json_int_at(message, "instance", 0);
    json_t *instances = json_at(message, "instances");

    if (text_equal(type, "ready") && tenant->stage == BOOTING)
        on_ready(tenant);
    else if (text_equal(type, "loaded") && tenant->stage == LOADING)
        on_loaded(tenant, message);
    else if (text_equal(type, "failed") && tenant->stage < LOADED)
        fail(tenant, json_text_at(message, "message", "the runtime gave no reason"), false);
    else if (text_equal(type, "started") && forks_note_start(&tenant->forks, number))
        tell_executor(tenant,
                      json_pack("{ss sI}", "type", "started", "instance", (json_int_t)number));
    else if (text_equal(type, "exited"))
        on_exited(tenant, number, message);
    else if (text_equal(type, "frozen") && tenant->is_frozen)
        tell_executor(tenant, json_pack("{ss}", "type", "frozen"));
    else if (text_equal(type, "usage") && tenant->is_measuring && json_is_array(instances))
        tell_usage(tenant, json_incref(instances));
}

static void tenant_obey(struct tenant *tenant, const json_t *message)
{
    const char *type = json_text_at(message, "type", "");
    int64_t number = json_int_at(message, "instance", -1);
    if (text_equal(type, "specialize"))
        specialize(tenant, message);
    else if (text_equal(type, "fork"))
        fork_instance(tenant, number);
    else if (text_equal(type, "stop") && number >= 0)
        tenant_stop(tenant, number);
    else if (text_equal(type, "freeze") || text_equal(type, "thaw"))
        set_frozen(tenant, text_equal(type, "freeze"));
    else if (text_equal(type, "measure"))
        measure(tenant);
    else if (text_equal(type, "hush") && tenant->logs)
        logs_hush(tenant->logs);
    else if (text_equal(type, "mark"))
        keep_mark(tenant, json_at(message, "mark"));
}

static void tenant_greet(struct tenant *tenant)
{
    tell_state(tenant);
    if (tenant->logs)
        logs_flush(tenant->logs);
}

static const char *tenant_unready(const struct tenant *tenant)
{
    if (tenant->stage >= ENDING)
        return tenant->ending.message;
    if (tenant->is_leaving)
        return "the pod is leaving";
    return tenant->stage == BOOTING ? "the runtime is starting" : NULL;
}

static bool tenant_note_leaving(struct tenant *tenant)
{
    tenant->is_leaving = true;
    tell_executor(tenant, json_pack("{ss}", "type", "leaving"));
    return tenant->stage == LOADED;
}

static void tenant_leave(struct tenant *tenant, void (*done)(void *arg), void *arg)
{
    tenant->on_left = done;
    tenant->on_left_arg = arg;
    if (tenant->stage == SPENT)
        finish_leaving(tenant);
    else
        fail(tenant, "its pod was deleted", true);
}

static int await_agent(struct tenant *tenant, struct error *err)
{
    static const struct inner_events events = {on_packet, on_agent_gone};

    AUTO_CLOSE int listener = -1;
    int r = callout_open(tenant->gate.loop, &tenant->callout, err);
    if (r == 0)
        r = forks_listen(0, &listener, err);
    if (r < 0)
        return r;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -errno, "make a log pipe");
    AUTO_CLOSE int log = ends[0];

    uv_loop_t *loop = tenant->gate.loop;
    r = inner_open(loop, ends[1], take_fd(&listener), &events, tenant, &tenant->inner, err);
    if (r < 0)
        return r;
    tenant->forks.inner = tenant->inner;
    tenant->logs = logs_new(loop, take_fd(&log), tenant->gate.control);
    timer_start(tenant->deadline, BOOT_TIMEOUT_MS);
    return 0;
}

static struct tenant *tenant_new(const struct tenant_setup *setup)
{
    struct tenant *tenant = xmalloc(sizeof *tenant);
    *tenant = (struct tenant){
        .gate = *setup,
        .forks.calls = setup->calls,
        .deadline = timer_new(setup->loop, on_deadline, tenant),
    };
    struct error err;
    if (await_agent(tenant, &err) == 0)
        return tenant;

    /* To exit would only have us restarted. This way the executor hears of the cause. */
    log_info("the pod is spent: %s", err.message);
    tenant->stage = SPENT;
    tenant->ending.message = xstrdup(err.message);
    return tenant;
}

const struct tenant_ops runtime_tenant = {
    .create = tenant_new,
    .greet = tenant_greet,
    .obey = tenant_obey,
    .note_bundle = tenant_note_bundle,
    .unready = tenant_unready,
    .stop = tenant_stop,
    .note_leaving = tenant_note_leaving,
    .leave = tenant_leave,
};
