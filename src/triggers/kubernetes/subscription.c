#include "triggers/kubernetes/subscription.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "client/credentials.h"
#include "client/report.h"
#include "model/trigger.h"
#include "triggers/kubernetes/access.h"
#include "triggers/kubernetes/watcher.h"

struct subscription {
    const struct program *program;
    json_t *trigger;
    struct credentials *credentials; /* NULL without a Secret */
    struct report *report;

    struct courier *courier;
    json_t *position; /* up to which all is in the queue; or NULL */

    json_t *settings; /* {config, secret}: what the watcher was opened with, or could not be */
    struct watcher *watcher; /* or NULL */
    char *fault;             /* why it could not be */
};

static bool is_paused(const struct subscription *subscription)
{
    return json_bool_at(subscription->trigger, "spec.paused", false);
}

static const char *trouble_of(const struct subscription *subscription)
{
    if (!subscription->watcher)
        return credentials_fault(subscription->credentials) ?: subscription->fault;
    return courier_trouble(subscription->courier) ?: watcher_trouble(subscription->watcher);
}

/* Connected promises that no later change is lost, so it is written along with a position. */
static const char *state_of(const struct subscription *subscription)
{
    if (is_paused(subscription))
        return "paused";
    if (trouble_of(subscription))
        return "disconnected";
    const struct watcher *watcher = subscription->watcher;
    return watcher && watcher_has_begun(watcher, subscription->position) ? "connected"
                                                                         : "connecting";
}

static void report_state(void *arg)
{
    struct subscription *subscription = arg;
    const char *state = state_of(subscription);
    const char *trouble = is_paused(subscription) ? NULL : trouble_of(subscription);
    json_t *connection = json_pack("{ss so*}", "state", state, "message",
                                   trouble ? json_text(slice_of(trouble)) : NULL);
    report_set(subscription->report, "connection", connection, true);
    if (!text_equal(state, "connecting"))
        report_set(subscription->report, "observedGeneration",
                   json_incref(json_at(subscription->trigger, "metadata.generation")), true);
}

static void on_reached(json_t *position, void *arg)
{
    struct subscription *subscription = arg;
    json_decref(subscription->position);
    subscription->position = json_incref(position);
    report_set(subscription->report, "position", json_incref(position), false);
}

static void on_courier_changed(void *arg)
{
    struct subscription *subscription = arg;
    if (subscription->watcher)
        watcher_set_paused(subscription->watcher, is_paused(subscription));
    report_state(subscription);
}

static void on_missed(const char *message, void *arg)
{
    struct subscription *subscription = arg;
    log_warning("trigger %s/%s: %s", json_text_at(subscription->trigger, "metadata.namespace", ""),
                json_text_at(subscription->trigger, "metadata.name", ""), message);
    courier_record_gap(subscription->courier, message);
    json_t *error = json_pack("{ss sn ss}", "time", timestamp_of(clock_wall_ms()).text, "function",
                              "message", message);
    report_set(subscription->report, "lastError", error, false);
}

/* The courier stays: what it still holds goes first, and is a duplicate if it is seen again. */
static void reopen(struct subscription *subscription)
{
    struct watcher_options options = {
        .config = json_at(subscription->settings, "config"),
        .position = subscription->position,
        .courier = subscription->courier,
        .changed = report_state,
        .missed = on_missed,
        .arg = subscription,
    };
    watcher_free(take_ptr(&subscription->watcher));
    replace_string(&subscription->fault, NULL);
    if (!subscription->settings)
        return;

    struct error err;
    const json_t *secret = json_at(subscription->settings, "secret");
    if (access_open(subscription->program->loop, secret, &options.kube, &err) < 0)
        replace_string(&subscription->fault, err.message);
    else
        subscription->watcher = watcher_new(&options);
}

/* NULL while its Secret is not at hand. */
static json_t *wanted_settings(const struct subscription *subscription)
{
    json_t *secret = credentials_values(subscription->credentials);
    if (subscription->credentials && !secret)
        return NULL;
    return json_pack("{so sO*}", "config",
                     trigger_config(subscription->trigger, subscription->program->type), "secret",
                     secret);
}

static void review(void *arg)
{
    struct subscription *subscription = arg;
    AUTO_JSON json_t *settings = wanted_settings(subscription);
    if (!is_paused(subscription) && !json_equal(settings, subscription->settings)) {
        json_decref(subscription->settings);
        subscription->settings = take_ptr(&settings);
        reopen(subscription);
    }
    on_courier_changed(subscription);
}

void subscription_update(struct subscription *subscription, json_t *trigger)
{
    /* Most changes are writes to the status. */
    if (json_equal(json_at(subscription->trigger, "metadata.generation"),
                   json_at(trigger, "metadata.generation")))
        return;
    json_decref(subscription->trigger);
    subscription->trigger = json_incref(trigger);

    const char *secret = json_text_at(trigger, "spec.secret", NULL);
    if (!text_equal(secret, credentials_name(subscription->credentials))) {
        const char *namespace = json_text_at(trigger, "metadata.namespace", "");
        credentials_free(take_ptr(&subscription->credentials));
        if (secret)
            subscription->credentials =
                credentials_new(subscription->program->client, namespace, secret,
                                json_text_at(trigger, "metadata.name", ""), review, subscription);
    }
    review(subscription);
}

void subscription_note_secret(struct subscription *subscription, const char *namespace,
                              const char *name)
{
    if (text_equal(json_text_at(subscription->trigger, "metadata.namespace", ""), namespace) &&
        text_equal(credentials_name(subscription->credentials), name))
        credentials_reload(subscription->credentials);
}

struct subscription *subscription_new(const struct program *program, json_t *trigger)
{
    static const struct courier_events events = {on_reached, on_courier_changed};

    struct subscription *subscription = xmalloc(sizeof *subscription);
    *subscription = (struct subscription){
        .program = program,
        .report = report_new(program->client, trigger),
        .courier = courier_new(program->client, trigger, &events, subscription),
        .position = json_incref(json_at(trigger, "status.position")),
    };
    subscription_update(subscription, trigger);
    return subscription;
}

void subscription_free(struct subscription *subscription)
{
    if (!subscription)
        return;
    watcher_free(subscription->watcher);
    courier_free(subscription->courier);
    credentials_free(subscription->credentials);
    report_free(subscription->report);
    json_decref(subscription->trigger);
    json_decref(subscription->position);
    json_decref(subscription->settings);
    free(subscription->fault);
    free(subscription);
}
