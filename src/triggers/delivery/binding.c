#include "triggers/delivery/binding.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "client/credentials.h"
#include "triggers/delivery/history.h"
#include "triggers/delivery/inlet.h"
#include "triggers/delivery/job.h"
#include "triggers/delivery/mailbox.h"
#include "triggers/delivery/status.h"

/* How long events wait for word of their trigger, which may have been deleted since. */
enum { PATIENCE_MS = 30 * SECOND_MS };

bool binding_is_ours(const struct binding *binding)
{
    return text_equal(json_text_at(binding->trigger, "spec.type", NULL),
                      binding->hub->program->type_name);
}

static bool is_running(const struct binding *binding)
{
    return !binding->paused && !binding->removed && !binding->hub->stopping;
}

bool binding_may_deliver(const struct binding *binding)
{
    return is_running(binding) && (binding->function || binding->type);
}

bool binding_is_still(const struct binding *binding)
{
    MAP_FOR_EACH(entry, &binding->lanes) {
        const struct lane *lane = entry->value;
        if (lane->inlet || lane->running_jobs)
            return false;
    }
    return true;
}

static void on_credentials(void *arg)
{
    binding_review(arg);
}

static void review_credentials(struct binding *binding)
{
    const char *name = json_text_at(binding->trigger, "spec.secret", NULL);
    if (text_equal(name, credentials_name(binding->credentials)))
        return;
    credentials_free(take_ptr(&binding->credentials));
    if (name)
        binding->credentials = credentials_new(binding->hub->program->client, binding->namespace,
                                               name, binding->name, on_credentials, binding);
}

/* What its sources are to be opened with, or NULL if it is to have none. */
static json_t *source_settings(const struct binding *binding, json_t *config)
{
    json_t *secret = credentials_values(binding->credentials);
    if (!is_running(binding) || (binding->credentials && !secret))
        return NULL;
    return json_pack("{sO so sb sI}", "config", config, "secret",
                     json_incref(secret) ?: json_object(), "atMostOnce",
                     binding->policy.at_most_once, "window",
                     (json_int_t)trigger_window(&binding->policy));
}

/* A new source may have the consumer name of an old one, so none opens until those have closed. */
static void review_inlets(struct binding *binding)
{
    const struct source_driver *driver = binding->hub->driver;
    review_credentials(binding);
    AUTO_JSON json_t *config = trigger_config(binding->trigger, binding->type);
    AUTO_JSON json_t *settings = source_settings(binding, config);
    bool fans_out = trigger_fans_out(binding->trigger);
    bool hands_over =
        driver->hands_over && driver->hands_over(config, fans_out, binding->policy.at_most_once);
    if (hands_over && !binding->removed)
        lane_get(binding, LANE_OF_HAND_OVER)->wanted = true;

    bool is_clear = settings != NULL;
    MAP_FOR_EACH(entry, &binding->lanes) {
        struct lane *lane = entry->value;
        bool reads = lane->wanted && lane->hands_over == hands_over;
        if (lane->inlet && !(reads && inlet_suits(lane->inlet, settings))) {
            inlet_retire(lane->inlet);
            is_clear = false;
        }
    }
    MAP_FOR_EACH(entry, &binding->lanes) {
        struct lane *lane = entry->value;
        if (is_clear && lane->wanted && lane->hands_over == hands_over && !lane->inlet)
            inlet_open(lane, settings);
    }
    binding->up_to_date = is_clear;
}

static void review_lanes(struct binding *binding)
{
    MAP_FOR_EACH(entry, &binding->lanes) {
        struct lane *lane = entry->value;
        lane->wanted = false;
    }
    if (binding->removed)
        return;

    const json_t *labels = json_object_get(binding->hub->labels, binding->namespace);
    AUTO_JSON json_t *names = trigger_lanes(binding->trigger, labels);
    size_t i;
    json_t *name;
    json_array_foreach(names, i, name)
        lane_get(binding, json_string_value(name))->wanted = true;
}

/* The trigger's type, if this controller delivers its events. */
static json_t *carried_type(const struct binding *binding)
{
    const struct hub *hub = binding->hub;
    json_t *type = json_object_get(hub->types, json_text_at(binding->trigger, "spec.type", ""));
    bool has_own_carrier = json_bool_at(type, "spec.ownTopics", false);
    return hub->listed && (binding_is_ours(binding) || !has_own_carrier) ? type : NULL;
}

static void review_policy(struct binding *binding)
{
    struct delivery_policy old = binding->policy;
    binding->policy = trigger_policy(binding->trigger, binding->type);
    if (binding->policy.backoff_ms >= old.backoff_ms &&
        binding->policy.longest_backoff_ms >= old.longest_backoff_ms)
        return;
    MAP_FOR_EACH(entry, &binding->lanes)
        job_shorten_rests(entry->value);
}

static void review_trigger(struct binding *binding)
{
    json_t *type = json_incref(carried_type(binding) ?: binding->type);
    json_decref(binding->type);
    binding->type = type;
    if (!type)
        return;

    review_policy(binding);
    if (!binding->status) {
        binding->status = status_new(binding);
        binding->history = history_new(binding);
    }
    review_lanes(binding);
    binding->up_to_date = true;
    if (binding->hub->driver)
        review_inlets(binding);
    status_refresh(binding->status);
}

static void free_binding(struct binding *binding)
{
    map_remove(&binding->hub->bindings, slice_of(binding->key));
    map_release(&binding->lanes);
    credentials_free(binding->credentials);
    status_free(binding->status);
    history_free(binding->history);
    free(binding->outcomes);
    timer_free(binding->review);
    timer_free(binding->patience);
    json_decref(binding->trigger);
    json_decref(binding->type);
    free(binding->key);
    free(binding->namespace);
    free(binding->name);
    free(binding->function);
    free(binding);
}

static void review(void *arg)
{
    struct binding *binding = arg;
    if (binding->trigger)
        review_trigger(binding);

    MAP_FOR_EACH(entry, &binding->lanes) {
        struct lane *lane = entry->value;
        bool expects_more = lane->wanted || (lane->queued && !binding->removed);
        if (expects_more || lane->inlet || lane->parcel_count)
            lane_poke(lane);
        else
            lane_free(lane);
    }
    if (!map_size(&binding->lanes) && (binding->removed || !binding->trigger))
        free_binding(binding);
}

void binding_review(struct binding *binding)
{
    timer_start_by(binding->review, 0);
}

void binding_update(struct binding *binding, json_t *trigger)
{
    /* Most changes are our own writes to the status. */
    if (json_equal(json_at(binding->trigger, "metadata.generation"),
                   json_at(trigger, "metadata.generation")))
        return;

    json_decref(binding->trigger);
    binding->trigger = json_incref(trigger);
    binding->paused = json_bool_at(trigger, "spec.paused", false);
    timer_stop(binding->patience);
    review_trigger(binding);
    binding_review(binding);
}

void binding_remove(struct binding *binding)
{
    binding->removed = true;
    mailbox_recall(binding);
    binding_review(binding);
}

static void lose_patience(void *arg)
{
    struct binding *binding = arg;
    binding_remove(binding);
    mailbox_restart(binding->hub->mailbox);
}

static struct binding *add_binding(struct hub *hub, const char *key, const char *namespace)
{
    struct binding *binding = xcalloc(1, sizeof *binding);
    binding->hub = hub;
    binding->key = xstrdup(key);
    binding->namespace = xstrdup(namespace);
    binding->policy = trigger_policy(NULL, NULL);
    binding->review = timer_new(hub->program->loop, review, binding);
    map_put(&hub->bindings, slice_of(key), binding);
    return binding;
}

struct binding *binding_of_trigger(struct hub *hub, const char *uid, const char *namespace,
                                   const char *name)
{
    struct binding *binding = map_get(&hub->bindings, slice_of(uid));
    if (binding)
        return binding;
    binding = add_binding(hub, uid, namespace);
    binding->name = xstrdup(name);
    binding->patience = timer_new(hub->program->loop, lose_patience, binding);
    timer_start(binding->patience, PATIENCE_MS);
    return binding;
}

struct binding *binding_of_async_calls(struct hub *hub, const char *namespace, const char *function)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, function);
    struct binding *binding = map_get(&hub->bindings, slice_of(key));
    if (binding)
        return binding;
    binding = add_binding(hub, key, namespace);
    binding->function = xstrdup(function);
    return binding;
}
