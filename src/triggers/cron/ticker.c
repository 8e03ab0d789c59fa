#include "triggers/cron/ticker.h"

#include <inttypes.h>
#include <sodium.h>

#include "base/text.h"
#include "base/timer.h"
#include "client/report.h"
#include "model/timetable.h"
#include "model/trigger.h"

enum {
    PREVIEW_LENGTH = 5,
    PREVIEW_PAUSE_MS = MINUTE_MS,
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 4 * SECOND_MS,
    LONGEST_SETBACK_MS = HOUR_MS, /* a clock that goes back by more was wrong before */
};

struct ticker {
    struct ticker_context *context;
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
    struct timer *timer; /* NULL for a ticker that does not tick */
    int64_t retry_ms;
};

static void advance(void *arg);

static void report_state(struct ticker *ticker, const char *state, const char *message)
{
    json_t *connection = json_pack("{ss so*}", "state", state, "message",
                                   message ? json_text(slice_of(message)) : NULL);
    report_set(ticker->report, "connection", connection, true);
}

static void report_preview(struct ticker *ticker)
{
    json_t *runs = json_array();
    int64_t tick = MAX(ticker->position, clock_wall_ms());
    while (json_array_size(runs) < PREVIEW_LENGTH &&
           (tick = timetable_next(&ticker->timetable, tick)) != SCHEDULE_NEVER)
        json_array_append_new(runs, json_string(zone_timestamp(ticker->timetable.zone, tick).text));
    report_set(ticker->report, "nextRuns", runs, true);
    list_remove(&ticker->outdated);
}

void ticker_refresh_previews(struct ticker_context *context, size_t most)
{
    int64_t now = clock_now_ms();
    LIST_FOR_EACH(ticker, &context->outdated, struct ticker, outdated) {
        if (now - ticker->previewed_at < PREVIEW_PAUSE_MS)
            continue;
        if (most-- == 0)
            return;
        ticker->previewed_at = now;
        report_preview(ticker);
    }
}

static void outdate_preview(struct ticker *ticker)
{
    if (!ticker->outdated.owner)
        list_append(&ticker->context->outdated, &ticker->outdated);
}

/* The tick is not lost: it is judged again, by the policy for missed ticks. */
static void try_later(struct ticker *ticker, const struct client_reply *reply)
{
    if (reply->status)
        report_state(ticker, "disconnected", reply->error.message);
    ticker->knows_position = false;
    ticker->retry_ms = CLAMP(2 * ticker->retry_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    timer_start(ticker->timer,
                ticker->retry_ms / 2 + randombytes_uniform((uint32_t)ticker->retry_ms / 2));
}

/* After a long step back nobody knows which ticks have run, so none is owed. */
static void read_clock(struct ticker *ticker)
{
    ticker->now = clock_wall_ms();
    if (ticker->position > ticker->now + LONGEST_SETBACK_MS) {
        ticker->false_position = MAX(ticker->false_position, ticker->position);
        ticker->position = ticker->now;
    }
}

static void on_position(const struct client_reply *reply, void *arg)
{
    struct ticker *ticker = arg;
    ticker->call = NULL;
    if (reply->result < 0) {
        try_later(ticker, reply);
        return;
    }

    int64_t stored = json_int_at(reply->json, "position", 0);
    if (stored > ticker->false_position)
        ticker->position = MAX(ticker->position, stored);
    read_clock(ticker);
    ticker->knows_position = ticker->just_asked = true;
    advance(ticker);
}

static void ask_position(struct ticker *ticker)
{
    AUTO_FREE char *path = xasprintf("%s/history?limit=1", ticker->path);
    ticker->call = client_send(ticker->context->ticks, &(struct client_request){.path = path},
                               on_position, ticker);
}

static void on_step_done(const struct client_reply *reply, void *arg)
{
    struct ticker *ticker = arg;
    ticker->call = NULL;
    if (reply->result < 0) {
        try_later(ticker, reply);
        return;
    }
    ticker->position = ticker->step.position;
    outdate_preview(ticker);
    advance(ticker);
}

/* Below a false position the server would refuse every tick. Their idempotency keys must do. */
static bool moves_position(const struct ticker *ticker)
{
    return ticker->step.position > ticker->false_position;
}

static void record_missed(struct ticker *ticker)
{
    const struct timetable_step *step = &ticker->step;
    const char *bound = step->count == TIMETABLE_MOST_COUNTED ? "at least " : "";
    AUTO_FREE char *message = xasprintf("%s%" PRId64 " tick%s from %s could not be queued in time",
                                        bound, step->count, step->count == 1 ? "" : "s",
                                        zone_timestamp(ticker->timetable.zone, step->tick).text);
    AUTO_JSON json_t *body =
        json_pack("{s[{ss ss sI ss}]}", "items", "time", timestamp_of(step->tick).text, "outcome",
                  "missed", "count", (json_int_t)step->count, "message", message);
    if (moves_position(ticker))
        json_object_set_new(body, "position", json_integer(step->position));

    AUTO_FREE char *path = xasprintf("%s/history", ticker->path);
    struct client_request request = {.method = "POST", .path = path, .json = body};
    ticker->call = client_send(ticker->context->ticks, &request, on_step_done, ticker);
}

static const char *content_type_of(struct slice payload)
{
    AUTO_JSON json_t *value =
        json_loadb(payload.data, payload.length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    return value ? "application/json" : "text/plain; charset=utf-8";
}

static void claim_tick(struct ticker *ticker)
{
    int64_t tick = ticker->step.tick;
    const char *overlap = json_text_at(ticker->config, "overlap", "");
    AUTO_FREE char *position = moves_position(ticker) ? xasprintf("%" PRId64, tick) : NULL;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/events", ticker->path);
    client_add_parameter(&path, "position", position);
    client_add_parameter(&path, "overlap", text_equal(overlap, "forbid") ? overlap : NULL);

    AUTO_FREE char *key = xasprintf("Idempotency-Key: %s-%" PRId64, ticker->uid, tick);
    AUTO_FREE char *id = xasprintf("ce-id: %s-%" PRId64, ticker->uid, tick);
    AUTO_FREE char *time = xasprintf("ce-time: %s", timestamp_of(tick).text);
    const char *in_turn = text_equal(overlap, "wait") ? "Kaon-Key: cron" : NULL;
    const char *const headers[] = {key, id, time, "ce-type: kaon.cron", in_turn, NULL};

    struct slice payload = slice_of(json_text_at(ticker->config, "payload", ""));
    struct client_request request = {
        .method = "POST",
        .path = buffer_string(&path),
        .headers = headers,
        .body = payload,
        .content_type = content_type_of(payload),
    };
    ticker->call = client_send(ticker->context->ticks, &request, on_step_done, ticker);
}

static void wait_for_tick(struct ticker *ticker)
{
    ticker->retry_ms = 0;
    report_state(ticker, "connected", NULL);
    timer_start(ticker->timer, MIN(ticker->step.tick - ticker->now, 24 * HOUR_MS));
}

static void advance(void *arg)
{
    struct ticker *ticker = arg;
    if (!ticker->knows_position) {
        ask_position(ticker);
        return;
    }

    ticker->step = timetable_step(&ticker->timetable, ticker->position, ticker->now);
    if (ticker->step.action == TIMETABLE_WAIT) {
        read_clock(ticker);
        ticker->step = timetable_step(&ticker->timetable, ticker->position, ticker->now);
    }

    if (ticker->step.action == TIMETABLE_WAIT)
        wait_for_tick(ticker);
    else if (ticker->step.action == TIMETABLE_RUN)
        claim_tick(ticker);
    else if (ticker->just_asked)
        record_missed(ticker);
    else
        ask_position(ticker); /* Another scheduler may have run them. */
    ticker->just_asked = false;
}

void ticker_note_clock_jump(struct ticker *ticker)
{
    if (!ticker->timer)
        return;
    outdate_preview(ticker);
    if (!ticker->call)
        timer_start(ticker->timer, 0);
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

static void start_ticking(struct ticker *ticker)
{
    ticker->position = ticker->timetable.origin;
    ticker->previewed_at = clock_now_ms() - PREVIEW_PAUSE_MS;
    ticker->timer = timer_new(client_loop(ticker->context->ticks), advance, ticker);
    report_state(ticker, "connected", NULL);
    report_preview(ticker);
    advance(ticker);
}

struct ticker *ticker_new(struct ticker_context *context, const json_t *trigger)
{
    struct ticker *ticker = xmalloc(sizeof *ticker);
    *ticker = (struct ticker){
        .context = context,
        .path = xasprintf("/v1/namespaces/%s/triggers/%s",
                          json_text_at(trigger, "metadata.namespace", ""),
                          json_text_at(trigger, "metadata.name", "")),
        .uid = xstrdup(json_text_at(trigger, "metadata.uid", "")),
        .generation = json_int_at(trigger, "metadata.generation", 0),
        .config = trigger_config(trigger, context->type),
        .report = report_new(context->statuses, trigger),
    };
    report_set(ticker->report, "observedGeneration", json_integer(ticker->generation), true);
    report_set(ticker->report, "nextRuns", NULL, true);

    struct error err;
    if (json_bool_at(trigger, "spec.paused", false))
        report_state(ticker, "paused", NULL);
    else if (read_timetable(trigger, ticker->config, &ticker->timetable, &err) < 0)
        report_state(ticker, "disconnected", err.message);
    else
        start_ticking(ticker);
    return ticker;
}

bool ticker_is_current(const struct ticker *ticker, const json_t *trigger)
{
    return ticker->generation == json_int_at(trigger, "metadata.generation", 0) &&
           text_equal(ticker->uid, json_text_at(trigger, "metadata.uid", NULL));
}

void ticker_free(struct ticker *ticker)
{
    if (!ticker)
        return;
    list_remove(&ticker->outdated);
    client_cancel(ticker->call);
    timer_free(ticker->timer);
    report_free(ticker->report);
    zone_free(ticker->timetable.zone);
    json_decref(ticker->config);
    free(ticker->path);
    free(ticker->uid);
    free(ticker);
}
