#include "triggers/delivery/status.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "client/credentials.h"
#include "client/report.h"
#include "triggers/delivery/binding.h"
#include "triggers/delivery/inlet.h"

enum { PAUSE_MS = 200 };

struct status {
    const struct binding *binding;
    struct report *report;
    struct timer *timer;
    bool was_disconnected;
};

static const char *const health_names[] = {
    [INLET_CONNECTED] = "connected",
    [INLET_CONNECTING] = "connecting",
    [INLET_DISCONNECTED] = "disconnected",
};

/* The worst of its inlets. */
static enum inlet_health health_of(const struct binding *binding, const char **ret_reason)
{
    *ret_reason = credentials_fault(binding->credentials);
    if (*ret_reason)
        return INLET_DISCONNECTED;

    enum inlet_health worst = binding->up_to_date ? INLET_CONNECTED : INLET_CONNECTING;
    MAP_FOR_EACH(entry, &binding->lanes) {
        const struct lane *lane = entry->value;
        const char *reason;
        enum inlet_health health = lane->inlet ? inlet_health(lane->inlet, &reason) : worst;
        if (health > worst) {
            worst = health;
            *ret_reason = reason;
        }
    }
    return worst;
}

static void log_change(struct status *status, enum inlet_health health, const char *reason)
{
    const struct binding *binding = status->binding;
    if (health == INLET_DISCONNECTED && !status->was_disconnected)
        log_warning("trigger %s/%s: %s", binding->namespace, binding->name, reason);
    else if (health == INLET_CONNECTED && status->was_disconnected)
        log_info("trigger %s/%s is connected again", binding->namespace, binding->name);
    if (health != INLET_CONNECTING)
        status->was_disconnected = health == INLET_DISCONNECTED;
}

static void report_connection(struct status *status)
{
    const struct binding *binding = status->binding;
    const char *reason = NULL;
    bool paused = binding->paused;
    enum inlet_health health = paused ? INLET_CONNECTING : health_of(binding, &reason);
    log_change(status, health, reason);

    json_t *connection = json_pack("{ss so*}", "state", paused ? "paused" : health_names[health],
                                   "message", reason ? json_text(slice_of(reason)) : NULL);
    report_set(status->report, "connection", connection, true);
    bool has_tried = binding->up_to_date || credentials_fault(binding->credentials);
    if (paused || (has_tried && health != INLET_CONNECTING))
        report_set(status->report, "observedGeneration",
                   json_incref(json_at(binding->trigger, "metadata.generation")), true);
}

static void report_lanes(struct status *status)
{
    const struct binding *binding = status->binding;
    json_t *functions = json_object();
    int64_t total = 0;
    MAP_FOR_EACH(entry, &binding->lanes) {
        const struct lane *lane = entry->value;
        int64_t lag = lane_lag(lane);
        total += lag;
        if (lane->hands_over)
            continue;
        json_t *summary = json_pack("{sI}", "lag", (json_int_t)lag);
        if (lane->obstacle && lane->parcel_count)
            json_object_set_new(summary, "waiting", json_text(slice_of(lane->obstacle)));
        json_object_set_new(functions, trigger_function(binding->trigger, lane->name), summary);
    }
    report_set(status->report, "lag", json_integer(total), false);
    report_set(status->report, "functions", functions, false);
}

static void sum_up(void *arg)
{
    struct status *status = arg;
    const struct binding *binding = status->binding;
    if (binding->removed || binding->hub->stopping)
        return;
    report_lanes(status);
    if (binding_is_ours(binding))
        report_connection(status);
}

struct status *status_new(const struct binding *binding)
{
    const struct program *program = binding->hub->program;
    struct status *status = xcalloc(1, sizeof *status);
    status->binding = binding;
    status->report = report_new(program->client, binding->trigger);
    status->timer = timer_new(program->loop, sum_up, status);
    return status;
}

bool status_is_connected(const struct status *status)
{
    const char *reason;
    return health_of(status->binding, &reason) == INLET_CONNECTED;
}

void status_touch(struct status *status)
{
    if (status)
        timer_start_by(status->timer, PAUSE_MS);
}

void status_refresh(struct status *status)
{
    if (status)
        timer_start_by(status->timer, 0);
}

void status_complain(struct status *status, const char *function, const char *message)
{
    if (!status)
        return;
    json_t *error = json_pack("{ss ss* so}", "time", timestamp_of(clock_wall_ms()).text, "function",
                              function, "message", json_text(slice_of(message)));
    report_set(status->report, "lastError", error, false);
}

void status_free(struct status *status)
{
    if (!status)
        return;
    report_free(status->report);
    timer_free(status->timer);
    free(status);
}
