#include "triggers/cron/job.h"

#include <inttypes.h>
#include <sodium.h>

#include "base/text.h"
#include "base/timer.h"
#include "model/timetable.h"
#include "model/trigger.h"
#include "triggers/delivery/report.h"

enum {
    PREVIEW_LENGTH = 5,
    PREVIEW_PAUSE_MS = MINUTE_MS,
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 4 * SECOND_MS,
    LONGEST_SETBACK_MS = HOUR_MS, /* a clock that goes back by more was wrong before */
};

struct job {
    struct job_context *context;
    char *path, *uid;
    int64_t generation;
    json_t *config;
    struct timetable timetable;
    struct report *report;
    struct list_node outdated;
    int64_t previewed_at; /* by the monotonic clock */

    int64_t position;
    int64_t false_position; /* a stored one that a wrong clock has left in the future */
    bool knows_position;    /* false at first, and after a write whose outcome is unknown */
    bool just_asked;

    /* The time by which ticks are judged. It stands still until all that were due then are dealt
     * with, or a slow server would have us record one missed tick after another and run none. */
    int64_t now;
    struct timetable_step step;
    struct client_call *call;
    struct timer *timer; /* NULL for a job that does not tick */
    int64_t retry_ms;
};

static void advance(void *arg);

static void report_state(struct job *job, const char *state, const char *message)
{
    json_t *connection = json_pack("{ss so*}", "state", state, "message",
                                   message ? json_text(slice_of(message)) : NULL);
    report_set(job->report, "connection", connection, true);
}

static void report_preview(struct job *job)
{
    json_t *runs = json_array();
    int64_t tick = MAX(job->position, clock_wall_ms());
    while (json_array_size(runs) < PREVIEW_LENGTH &&
           (tick = timetable_next(&job->timetable, tick)) != SCHEDULE_NEVER)
        json_array_append_new(runs, json_string(zone_timestamp(job->timetable.zone, tick).text));
    report_set(job->report, "nextRuns", runs, true);
    list_remove(&job->outdated);
}

void job_refresh_previews(struct job_context *context, size_t most)
{
    int64_t now = clock_now_ms();
    LIST_FOR_EACH(job, &context->outdated, struct job, outdated) {
        if (now - job->previewed_at < PREVIEW_PAUSE_MS)
            continue;
        if (most-- == 0)
            return;
        job->previewed_at = now;
        report_preview(job);
    }
}

static void outdate_preview(struct job *job)
{
    if (!job->outdated.owner)
        list_append(&job->context->outdated, &job->outdated);
}

/* The tick is not lost: it is judged again, by the policy for missed ticks. */
static void try_later(struct job *job, const struct client_reply *reply)
{
    if (reply->status)
        report_state(job, "disconnected", reply->error.message);
    job->knows_position = false;
    job->retry_ms = CLAMP(2 * job->retry_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    timer_start(job->timer, job->retry_ms / 2 + randombytes_uniform((uint32_t)job->retry_ms / 2));
}

static void on_position(const struct client_reply *reply, void *arg)
{
    struct job *job = arg;
    job->call = NULL;
    if (reply->result < 0) {
        try_later(job, reply);
        return;
    }

    int64_t stored = json_int_at(reply->json, "position", 0);
    job->now = clock_wall_ms();
    if (stored > job->now + LONGEST_SETBACK_MS)
        job->false_position = stored;
    else
        job->position = MAX(job->position, stored);
    job->knows_position = job->just_asked = true;
    advance(job);
}

static void ask_position(struct job *job)
{
    AUTO_FREE char *path = xasprintf("%s/history?limit=1", job->path);
    job->call =
        client_send(job->context->ticks, &(struct client_request){.path = path}, on_position, job);
}

static void on_step_done(const struct client_reply *reply, void *arg)
{
    struct job *job = arg;
    job->call = NULL;
    if (reply->result < 0) {
        try_later(job, reply);
        return;
    }
    job->position = job->step.position;
    outdate_preview(job);
    advance(job);
}

/* Below a false position the server would refuse every tick. Their idempotency keys must do. */
static bool moves_position(const struct job *job)
{
    return job->step.position > job->false_position;
}

static void record_missed(struct job *job)
{
    const struct timetable_step *step = &job->step;
    const char *bound = step->count == TIMETABLE_MOST_COUNTED ? "at least " : "";
    AUTO_FREE char *message = xasprintf("%s%" PRId64 " tick%s from %s could not be queued in time",
                                        bound, step->count, step->count == 1 ? "" : "s",
                                        zone_timestamp(job->timetable.zone, step->tick).text);
    AUTO_JSON json_t *body =
        json_pack("{s[{ss ss sI ss}]}", "items", "time", timestamp_of(step->tick).text, "outcome",
                  "missed", "count", (json_int_t)step->count, "message", message);
    if (moves_position(job))
        json_object_set_new(body, "position", json_integer(step->position));

    AUTO_FREE char *path = xasprintf("%s/history", job->path);
    struct client_request request = {.method = "POST", .path = path, .json = body};
    job->call = client_send(job->context->ticks, &request, on_step_done, job);
}

static const char *content_type_of(struct slice payload)
{
    AUTO_JSON json_t *value =
        json_loadb(payload.data, payload.length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    return value ? "application/json" : "text/plain; charset=utf-8";
}

static void claim_tick(struct job *job)
{
    int64_t tick = job->step.tick;
    const char *overlap = json_text_at(job->config, "overlap", "");
    AUTO_FREE char *position = moves_position(job) ? xasprintf("%" PRId64, tick) : NULL;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/events", job->path);
    client_add_parameter(&path, "position", position);
    client_add_parameter(&path, "overlap", text_equal(overlap, "forbid") ? overlap : NULL);

    AUTO_FREE char *key = xasprintf("Idempotency-Key: %s-%" PRId64, job->uid, tick);
    AUTO_FREE char *id = xasprintf("ce-id: %s-%" PRId64, job->uid, tick);
    AUTO_FREE char *time = xasprintf("ce-time: %s", timestamp_of(tick).text);
    const char *in_turn = text_equal(overlap, "wait") ? "Kaon-Key: cron" : NULL;
    const char *const headers[] = {key, id, time, "ce-type: kaon.cron", in_turn, NULL};

    struct slice payload = slice_of(json_text_at(job->config, "payload", ""));
    struct client_request request = {
        .method = "POST",
        .path = buffer_string(&path),
        .headers = headers,
        .body = payload,
        .content_type = content_type_of(payload),
    };
    job->call = client_send(job->context->ticks, &request, on_step_done, job);
}

static void read_clock(struct job *job)
{
    job->now = clock_wall_ms();
    if (job->position > job->now + LONGEST_SETBACK_MS) {
        job->false_position = MAX(job->false_position, job->position);
        job->position = job->now;
    }
}

static void wait_for_tick(struct job *job)
{
    job->retry_ms = 0;
    report_state(job, "connected", NULL);
    timer_start(job->timer, MIN(job->step.tick - job->now, 24 * HOUR_MS));
}

static void advance(void *arg)
{
    struct job *job = arg;
    if (!job->knows_position) {
        ask_position(job);
        return;
    }

    job->step = timetable_step(&job->timetable, job->position, job->now);
    if (job->step.action == TIMETABLE_WAIT) {
        read_clock(job);
        job->step = timetable_step(&job->timetable, job->position, job->now);
    }

    if (job->step.action == TIMETABLE_WAIT)
        wait_for_tick(job);
    else if (job->step.action == TIMETABLE_RUN)
        claim_tick(job);
    else if (job->just_asked)
        record_missed(job);
    else
        ask_position(job); /* Another scheduler may have run them. */
    job->just_asked = false;
}

void job_note_clock_jump(struct job *job)
{
    if (!job->timer)
        return;
    outdate_preview(job);
    if (!job->call)
        timer_start(job->timer, 0);
}

static int read_timetable(const json_t *trigger, const json_t *config, struct timetable *ret,
                          struct error *err)
{
    if (timestamp_parse(json_text_at(trigger, "status.since", ""), &ret->origin) < 0)
        return error_say(err, -EINVAL, "the trigger has no status.since");

    const char *missed = json_text_at(config, "missed", "");
    if (text_equal(missed, "all"))
        ret->missed = MISSED_ALL;
    else if (text_equal(missed, "skip"))
        ret->missed = MISSED_SKIP;

    int r = schedule_parse(json_text_at(config, "schedule", ""), &ret->schedule, err);
    if (r < 0)
        return r;
    const char *zone = ret->schedule.zone;
    return zone_load(*zone ? zone : json_text_at(config, "timezone", "UTC"), &ret->zone, err);
}

static void start_ticking(struct job *job)
{
    job->position = job->timetable.origin;
    job->previewed_at = clock_now_ms() - PREVIEW_PAUSE_MS;
    job->timer = timer_new(client_loop(job->context->ticks), advance, job);
    report_state(job, "connected", NULL);
    report_preview(job);
    advance(job);
}

struct job *job_new(struct job_context *context, const json_t *trigger)
{
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){
        .context = context,
        .path = xasprintf("/v1/namespaces/%s/triggers/%s",
                          json_text_at(trigger, "metadata.namespace", ""),
                          json_text_at(trigger, "metadata.name", "")),
        .uid = xstrdup(json_text_at(trigger, "metadata.uid", "")),
        .generation = json_int_at(trigger, "metadata.generation", 0),
        .config = trigger_config(trigger, context->type),
        .report = report_new(context->statuses, trigger),
    };
    report_set(job->report, "observedGeneration", json_integer(job->generation), true);
    report_set(job->report, "nextRuns", NULL, true);

    struct error err;
    if (json_bool_at(trigger, "spec.paused", false))
        report_state(job, "paused", NULL);
    else if (read_timetable(trigger, job->config, &job->timetable, &err) < 0)
        report_state(job, "disconnected", err.message);
    else
        start_ticking(job);
    return job;
}

bool job_is_current(const struct job *job, const json_t *trigger)
{
    return job->generation == json_int_at(trigger, "metadata.generation", 0) &&
           text_equal(job->uid, json_text_at(trigger, "metadata.uid", NULL));
}

void job_free(struct job *job)
{
    if (!job)
        return;
    list_remove(&job->outdated);
    client_cancel(job->call);
    timer_free(job->timer);
    report_free(job->report);
    zone_free(job->timetable.zone);
    json_decref(job->config);
    free(job->path);
    free(job->uid);
    free(job);
}
