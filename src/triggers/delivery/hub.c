/* The top of a controller: follows the server's objects, and passes each change to its bindings. */
#include "base/text.h"
#include "base/timer.h"
#include "client/credentials.h"
#include "client/follower.h"
#include "metrics/registry.h"
#include "triggers/delivery/binding.h"
#include "triggers/delivery/call.h"
#include "triggers/delivery/figures.h"
#include "triggers/delivery/history.h"
#include "triggers/delivery/mailbox.h"
#include "triggers/delivery/outbox.h"

enum { STILLNESS_CHECK_MS = 10 };

static void review_all(struct hub *hub)
{
    MAP_FOR_EACH(entry, &hub->bindings)
        binding_review(entry->value);
}

static void put_trigger(struct hub *hub, const char *namespace, const char *name, json_t *trigger)
{
    const char *type = json_text_at(trigger, "spec.type", "");
    if (hub->driver ? !text_equal(type, hub->driver->type) : text_equal(type, "http"))
        return;
    struct binding *binding =
        binding_of_trigger(hub, json_text_at(trigger, "metadata.uid", ""), namespace, name);
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    map_put(&hub->named, slice_of(key), binding);
    if (json_at(trigger, "spec.selector"))
        map_put(&hub->selecting, slice_of(key), binding);
    else
        map_remove(&hub->selecting, slice_of(key));
    binding_update(binding, trigger);
}

static void remove_trigger(struct hub *hub, const char *namespace, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    map_remove(&hub->selecting, slice_of(key));
    struct binding *binding = map_remove(&hub->named, slice_of(key));
    if (binding)
        binding_remove(binding);
}

/* labels is NULL for a function that has none, or has gone. */
static void set_labels(struct hub *hub, const char *namespace, const char *name, json_t *labels)
{
    json_t *functions = json_object_get(hub->labels, namespace);
    AUTO_JSON json_t *old = json_incref(json_object_get(functions, name));
    if (old == labels || json_equal(old, labels))
        return;
    if (!functions) {
        functions = json_object();
        json_object_set_new(hub->labels, namespace, functions);
    }
    if (labels)
        json_object_set(functions, name, labels);
    else
        json_object_del(functions, name);

    if (!hub->listed)
        return;
    MAP_FOR_EACH(entry, &hub->selecting) {
        struct binding *binding = entry->value;
        if (text_equal(binding->namespace, namespace) &&
            trigger_selects(binding->trigger, old) != trigger_selects(binding->trigger, labels))
            binding_review(binding);
    }
}

static void reload_secret(struct hub *hub, const char *namespace, const char *name)
{
    if (!hub->listed)
        return;
    MAP_FOR_EACH(entry, &hub->named) {
        struct binding *binding = entry->value;
        if (text_equal(binding->namespace, namespace) &&
            text_equal(credentials_name(binding->credentials), name))
            credentials_reload(binding->credentials);
    }
}

static void on_put(json_t *object, void *arg)
{
    struct hub *hub = arg;
    const char *kind = json_text_at(object, "kind", "");
    const char *namespace = json_text_at(object, "metadata.namespace", "");
    const char *name = json_text_at(object, "metadata.name", "");
    if (text_equal(kind, "Trigger")) {
        put_trigger(hub, namespace, name, object);
    } else if (text_equal(kind, "Function")) {
        set_labels(hub, namespace, name, json_at(object, "metadata.labels"));
    } else if (text_equal(kind, "Secret")) {
        reload_secret(hub, namespace, name);
    } else {
        json_object_set(hub->types, name, object);
        review_all(hub);
    }
}

static void on_remove(const char *kind, const char *namespace, const char *name, void *arg)
{
    struct hub *hub = arg;
    if (text_equal(kind, "Trigger"))
        remove_trigger(hub, namespace, name);
    else if (text_equal(kind, "Function"))
        set_labels(hub, namespace, name, NULL);
    else if (text_equal(kind, "Secret"))
        reload_secret(hub, namespace, name);
    else
        json_object_del(hub->types, name);
}

static void on_listed(void *arg)
{
    struct hub *hub = arg;
    hub->listed = true;
    hub->mailbox = mailbox_start(hub);
    review_all(hub);
}

static void start(const struct program *program, void *arg)
{
    static const struct follower_events events = {on_put, on_remove, on_listed};

    struct hub *hub = arg;
    hub->dialer = dialer_new(program->loop, program->invoke_address, program->invoke_token);
    hub->program = program;
    hub->outbox = outbox_new(program->client);
    hub->types = json_object();
    hub->labels = json_object();
    metrics_register(figures_of_hub, hub);
    hub->follower = follower_start(program->client, "triggertypes,triggers,functions,secrets",
                                   program->member, &events, hub);
}

static void stop_if_still(void *arg)
{
    struct hub *hub = arg;
    bool still = true;
    MAP_FOR_EACH(entry, &hub->bindings) {
        struct binding *binding = entry->value;
        history_flush(binding->history);
        still = still && binding_is_still(binding);
    }
    if (still && outbox_is_empty(hub->outbox))
        uv_stop(hub->program->loop);
    else
        timer_start(hub->stillness, STILLNESS_CHECK_MS);
}

static void stop(void *arg)
{
    struct hub *hub = arg;
    hub->stopping = true;
    review_all(hub);
    hub->stillness = timer_new(hub->program->loop, stop_if_still, hub);
    timer_start(hub->stillness, STILLNESS_CHECK_MS);
}

int delivery_run(const struct source_driver *driver)
{
    static const struct program_events events = {start, stop};
    static struct hub hub;
    hub.driver = driver;
    return program_run(driver ? driver->type : TRIGGER_TYPE_QUEUE, &events, &hub);
}
