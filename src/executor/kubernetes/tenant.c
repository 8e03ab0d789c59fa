#include "executor/kubernetes/tenant.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "executor/kubernetes/control.h"
#include "executor/kubernetes/image_tenant.h"
#include "executor/kubernetes/pod_log.h"
#include "executor/kubernetes/pod_pool.h"
#include "executor/kubernetes/processes.h"
#include "executor/kubernetes/shipment.h"
#include "executor/loading.h"
#include "model/pod.h"
#include "model/pod_pass.h"

enum {
    STOP_TIMEOUT_MS = 2000,
    LOAD_SLACK_MS = 1000, /* the gate keeps the loadTimeout too, and has more to say about it */
    HUSH_AGAIN_MS = 100,
    ID_BYTES = 6,
};

static struct control *control_of(const struct container *container)
{
    return container->pod ? container->pod->control : NULL;
}

static const struct container_events *events_of(const struct container *container)
{
    return container->driver->setup.container_events;
}

static void take_logs(struct log_shipper *logs, const json_t *message, const char *function_uid,
                      int64_t revision, const char *id)
{
    const json_t *text = json_at(message, "text");
    struct slice rest = {json_string_value(text), json_string_length(text)};
    struct log_record record;
    while (rest.length)
        if (log_record_parse(slice_split(&rest, '\n'), &record))
            log_shipper_add_record(logs, &record, function_uid, revision, id);
}

/* What cannot be shipped is better left with the agent, which counts what it has to drop. */
static void hush_while_full(void *arg)
{
    struct container *container = arg;
    if (!log_shipper_is_full(container->driver->setup.logs) || timer_is_running(container->hush))
        return;
    control_say(control_of(container), "hush");
    timer_start(container->hush, HUSH_AGAIN_MS);
}

/* Ending */

static void stop_loading(struct container *container)
{
    list_remove(&container->waiting);
    shipment_free(take_ptr(&container->shipment));
    json_decref(take_ptr(&container->specialize));
    kubernetes_release_program(take_ptr(&container->program));
}

static void free_container(struct container *container)
{
    stop_loading(container);
    if (container->pod)
        pod_discard(container->pod, container->pod->keep_ms);
    processes_release(container);
    timer_free(container->deadline);
    timer_free(container->hush);
    free((char *)container->exit.message);
    free(container->pass);
    free(container->address);
    free(container->function_uid);
    free(container->id);
    free(container);
}

/* The first cause that is given is the one that counts. */
static void note_exit(struct container *container, const struct container_exit *exit)
{
    stop_loading(container);
    if (container->exit.message)
        return;
    container->exit = *exit;
    container->exit.message = xstrdup(exit->message);
    container->exit.was_dismissed |= container->is_leaving;
}

void tenant_on_lost(struct container *container, const struct container_exit *exit)
{
    note_exit(container, exit);
    container->state = TENANT_ENDED;
    timer_start(container->deadline, 0);
}

static void end(struct container *container, const char *reason, bool transient)
{
    if (container->state >= TENANT_STOPPING)
        return;
    struct container_exit exit = {.message = reason, .transient = transient};
    if (!container->pod) {
        tenant_on_lost(container, &exit);
        return;
    }
    note_exit(container, &exit);
    container->state = TENANT_STOPPING;
    timer_start(container->deadline,
                container->pod->is_image ? IMAGE_STOP_TIMEOUT_MS : STOP_TIMEOUT_MS);
    control_send(control_of(container), json_pack("{ss si}", "type", "stop", "instance", 0));
}

void tenant_stop(struct container *container, int64_t instance)
{
    if (instance == 0)
        end(container, "it was stopped", false);
    else
        processes_stop(container, instance);
}

static void on_deadline(void *arg)
{
    struct container *container = arg;
    if (container->state == TENANT_LOADING && container->pod->is_image && !container->pod->log) {
        end(container, "the image was not pulled and started within ten minutes", false);
    } else if (container->state == TENANT_LOADING) {
        AUTO_FREE char *reason = loading_timeout_reason(&container->program->revision);
        end(container, reason, false);
    } else if (container->state == TENANT_LOADED) {
        end(container, "the runtime did not answer in time", false);
    } else {
        events_of(container)->on_exit(0, &container->exit, container->owner);
        free_container(container);
    }
}

void tenant_on_leaving(struct container *container)
{
    if (container->is_leaving)
        return;
    container->is_leaving = true;
    if (container->state == TENANT_LOADED)
        events_of(container)->on_leaving(container->owner);
    else
        end(container, "its pod was deleted", true);
}

void tenant_on_pod_gone(struct container *container)
{
    container->pod = NULL;
    tenant_on_lost(container, &(struct container_exit){.message = "its pod was deleted",
                                                       .transient = true,
                                                       .was_dismissed = true});
}

/* Beginning */

static struct container *new_container(struct driver *driver, const char *id,
                                       const char *function_uid, int64_t revision)
{
    struct container *container = xmalloc(sizeof *container);
    *container = (struct container){
        .driver = driver,
        .deadline = timer_new(driver->loop, on_deadline, container),
        .hush = timer_new(driver->loop, hush_while_full, container),
        .id = xstrdup(id),
        .function_uid = xstrdup(function_uid),
        .revision = revision,
    };
    return container;
}

static void occupy(struct container *container, struct pod *pod, const char *namespace,
                   const char *function)
{
    list_remove(&container->waiting);
    container->pod = pod;
    container->address = xasprintf("%s:%d", pod->host, POD_PORT_CALLS);
    container->pass = pod_call_pass(container->driver->setup.role->role_token, pod->uid);
    pod_take(pod, container, namespace, function, container->revision);
}

static void follow_sidecar(struct pod *pod, const char *mark)
{
    pod->log = pod_log_new(pod, mark);
    pod->keep_ms = IMAGE_LAST_LOGS_MS;
}

static void end_phase(struct container *container, const char *name)
{
    loading_end_phase(&container->load.phases, name, &container->phase_began_us);
}

static void on_shipped(const struct error *err, bool transient, void *arg)
{
    struct container *container = arg;
    if (err) {
        end(container, err->message, transient);
        return;
    }
    end_phase(container, "send");
    container->state = TENANT_LOADING;
    int64_t load_ms = container->program->revision.load_timeout_ms + LOAD_SLACK_MS;
    timer_start(container->deadline, container->pod->is_image ? IMAGE_PULL_TIMEOUT_MS : load_ms);
    json_object_set_new(container->specialize, "pass", json_string(container->pass));
    control_send(control_of(container), take_ptr(&container->specialize));
}

static void ship(struct container *container, struct pod *pod)
{
    const struct revision *revision = &container->program->revision;
    occupy(container, pod, revision->namespace, revision->function);
    if (pod->has_sidecar)
        follow_sidecar(pod, NULL);
    container->state = TENANT_SHIPPING;
    if (container->shipment)
        shipment_deliver(container->shipment, pod);
    else
        on_shipped(NULL, false, container);
}

void tenant_move_in(struct container *container, struct pod *pod)
{
    end_phase(container, "boot");
    events_of(container)->on_held_up(NULL, container->owner);
    ship(container, pod);
}

static json_t *specialize_message(const struct container *container,
                                  const struct container_order *order)
{
    const struct role *role = container->driver->setup.role;
    const struct revision *revision = &container->program->revision;
    json_t *message = loading_message(role, revision, order);
    json_object_set_new(json_at(message, "call"), "address", json_string(role->calls_address));
    json_object_set_new(message, "rlimits",
                        json_pack("{sI}", "memory", (json_int_t)revision->memory));
    json_object_set_new(message, "timeout", json_integer(revision->timeout_ms));
    json_object_set_new(message, "note",
                        json_pack("{ss ss ss ss sI sO}", "id", container->id, "namespace",
                                  revision->namespace, "function", revision->function,
                                  "functionUid", revision->function_uid, "revision",
                                  (json_int_t)revision->number, "owner", order->note));
    return message;
}

struct container *tenant_start(struct program *program, const struct container_order *order,
                               void *owner)
{
    const struct revision *revision = &program->revision;
    AUTO_FREE char *id = random_hex(ID_BYTES);
    struct container *container =
        new_container(program->driver, id, revision->function_uid, revision->number);
    container->owner = owner;
    container->program = kubernetes_hold_program(program);
    container->asked_for_template = order->as_template;
    container->phase_began_us = clock_now_us();
    container->specialize = specialize_message(container, order);
    if (!revision->image.reference)
        container->shipment = shipment_new(program->driver, revision, on_shipped, container);

    struct pod *pod = pod_pool_ask(program->pool, container);
    container->load.from_pool = pod != NULL;
    if (pod)
        ship(container, pod);
    return container;
}

static void on_loaded(struct container *container, bool is_template, const json_t *message)
{
    struct container_load *load = &container->load;
    end_phase(container, "load");
    container->state = TENANT_LOADED;
    timer_stop(container->deadline);
    stop_loading(container);
    processes_add(container, 0);

    load->code_us = json_int_at(message, "codeUs", 0);
    load->is_template = container->asked_for_template && is_template;
    if (container->asked_for_template && !is_template)
        load->unforkable = json_text_at(message, "unforkable", "the runtime said so");
    events_of(container)->on_loaded(load, container->owner);
    load->unforkable = NULL;
}

/* Adoption */

void tenant_note_early_message(const struct pod *pod, const json_t *message)
{
    json_t *greeting = pod->greeting;
    const json_t *note = json_at(greeting, "note");
    const char *type = json_text_at(message, "type", "");
    json_t *forks = json_at(greeting, "instances");
    if (text_equal(type, "logs") && note)
        take_logs(pod->driver->setup.logs, message, json_text_at(note, "functionUid", ""),
                  json_int_at(note, "revision", 0), json_text_at(note, "id", ""));
    if (text_equal(type, "leaving"))
        json_object_set_new(greeting, "leaving", json_true());
    if (text_equal(type, "exited") && json_int_at(message, "instance", 0) == 0)
        json_object_del(greeting, "note");
    for (size_t i = 0; text_equal(type, "exited") && i < json_array_size(forks); i++)
        if (json_equal(json_array_get(forks, i), json_at(message, "instance")))
            json_array_remove(forks, i);
}

void tenant_adopt(struct pod *pod, const json_t *greeting)
{
    struct driver *driver = pod->driver;
    const json_t *note = json_at(greeting, "note");
    struct container *container =
        new_container(driver, json_text_at(note, "id", ""), json_text_at(note, "functionUid", ""),
                      json_int_at(note, "revision", 0));
    occupy(container, pod, json_text_at(note, "namespace", ""), json_text_at(note, "function", ""));
    container->state = TENANT_LOADED;
    container->is_frozen = json_bool_at(greeting, "frozen", false);
    container->is_leaving = pod->is_deleted || json_bool_at(greeting, "leaving", false);
    container->last_fork = json_int_at(greeting, "last", 0);

    const json_t *numbers = json_at(greeting, "instances");
    AUTO_FREE int64_t *forks = xcalloc(json_array_size(numbers) + 1, sizeof *forks);
    processes_add(container, 0);
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        forks[i] = json_integer_value(json_array_get(numbers, i));
        processes_add(container, forks[i]);
    }

    struct container_survivor survivor = {
        .container = container,
        .note = json_at(note, "owner"),
        .is_template = json_bool_at(greeting, "template", false),
        .is_frozen = container->is_frozen,
        .is_leaving = container->is_leaving,
        .code_us = json_int_at(greeting, "codeUs", 0),
        .forks = forks,
        .fork_count = json_array_size(numbers),
    };
    container->owner = driver->claim(&survivor, driver->claim_arg);
    if (!container->owner)
        free_container(container);
    else if (pod->is_image)
        pod->log = pod_log_new(pod, json_text_at(greeting, "mark", NULL));
    else if (pod->has_sidecar)
        follow_sidecar(pod, json_text_at(greeting, "mark", NULL));
}

/* What the gate says */

static void on_logs(struct container *container, const json_t *message)
{
    take_logs(container->driver->setup.logs, message, container->function_uid, container->revision,
              container->id);
    hush_while_full(container);
}

static void on_ended(struct container *container, const json_t *message)
{
    /* A pod that ended before it was told what to load says nothing about the code. */
    struct container_exit exit = {
        .message = json_text_at(message, "message", "the runtime ended"),
        .out_of_memory = json_bool_at(message, "outOfMemory", false),
        .transient = json_bool_at(message, "transient", false) || container->state < TENANT_LOADING,
    };
    tenant_on_lost(container, &exit);
}

/* The connection has been made again, and either side may have missed something. */
static void on_state(struct container *container, const json_t *message)
{
    const char *state = json_text_at(message, "state", "");
    if (text_equal(state, "spent")) {
        on_ended(container, message);
        return;
    }
    if (container->state == TENANT_LOADING && text_equal(state, "loaded"))
        on_loaded(container, json_bool_at(message, "template", false), message);
    else if (container->state == TENANT_LOADING && text_equal(state, "generic"))
        end(container, "the connection to its pod broke", true);
    else if (container->state == TENANT_LOADED)
        processes_on_state(container, message);

    if (json_bool_at(message, "leaving", false))
        tenant_on_leaving(container);
}

/* Each message counts only in the state that expects it, since the gate lives beside user code. */
void tenant_on_message(struct container *container, const json_t *message)
{
    const char *type = json_text_at(message, "type", "");
    bool is_its_end = text_equal(type, "failed") ||
                      (text_equal(type, "exited") && json_int_at(message, "instance", 0) == 0);
    if (text_equal(type, "logs"))
        on_logs(container, message);
    else if (is_its_end)
        on_ended(container, message);
    else if (text_equal(type, "state"))
        on_state(container, message);
    else if (text_equal(type, "leaving"))
        tenant_on_leaving(container);
    else if (text_equal(type, "loaded") && container->state == TENANT_LOADING)
        on_loaded(container, !json_text_at(message, "unforkable", NULL), message);
    else if (container->state == TENANT_LOADED)
        processes_on_message(container, message);
}

/* Names */

char *tenant_instance_id(const struct container *container, int64_t instance)
{
    return xasprintf("%s-%" PRId64, container->id, instance);
}

char *tenant_instance_address(const struct container *container, int64_t instance)
{
    (void)instance; /* The pass tells the gate which is meant. */
    return xstrdup(container->address);
}

char *tenant_instance_pass(const struct container *container, int64_t instance)
{
    return xasprintf("%" PRId64 ":%s", instance, container->pass);
}

const char *tenant_pod_name(const struct container *container)
{
    return container->pod ? container->pod->name : NULL;
}
