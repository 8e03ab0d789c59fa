#include "client/report.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"

enum { PAUSE_MS = SECOND_MS };

struct report {
    struct client *client;
    char *path, *uid;
    json_t *wanted;  /* the fields as they should be */
    json_t *written; /* as they are, as far as we know */
    json_t *writing;
    struct client_call *call;
    struct timer *timer;
    bool urgent, was_refused;
};

/* A merge patch that turns from into to. */
static json_t *difference(const json_t *from, const json_t *to)
{
    json_t *patch = json_object();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)from, key, value)
        if (!json_object_get(to, key))
            json_object_set_new(patch, key, json_null());
    json_object_foreach((json_t *)to, key, value) {
        const json_t *old = json_object_get(from, key);
        if (json_equal(old, value))
            continue;
        bool nested = json_is_object(old) && json_is_object(value);
        json_object_set_new(patch, key, nested ? difference(old, value) : json_incref(value));
    }
    return patch;
}

static void on_written(const struct client_reply *reply, void *arg)
{
    struct report *report = arg;
    report->call = NULL;
    AUTO_JSON json_t *writing = take_ptr(&report->writing);
    if (reply->result == 0)
        json_object_update(report->written, writing);
    if (reply->status == 422 && !report->was_refused)
        log_warning("%s is refused: %s", report->path, reply->error.message);
    report->was_refused = reply->status == 422;
    timer_start_by(report->timer, reply->result == 0 && report->urgent ? 0 : PAUSE_MS);
}

static void write_changes(void *arg)
{
    struct report *report = arg;
    if (report->call)
        return;
    report->urgent = false;

    /* Other fields are someone else's. */
    AUTO_JSON json_t *ours = json_copy(report->wanted);
    json_object_update_existing(ours, report->written);
    const char *field;
    json_t *value;
    json_object_foreach(report->wanted, field, value)
        if (!json_object_get(report->written, field))
            json_object_set_new(ours, field, json_null());

    AUTO_JSON json_t *patch = difference(ours, report->wanted);
    if (!json_object_size(patch))
        return;
    report->writing = json_copy(report->wanted);
    AUTO_JSON json_t *body =
        json_pack("{s{ss} sO}", "metadata", "uid", report->uid, "status", patch);
    struct client_request request = {.method = "PATCH", .path = report->path, .json = body};
    report->call = client_send(report->client, &request, on_written, report);
}

struct report *report_new(struct client *client, const json_t *trigger)
{
    struct report *report = xcalloc(1, sizeof *report);
    report->client = client;
    report->path = xasprintf("/v1/namespaces/%s/triggers/%s/status",
                             json_text_at(trigger, "metadata.namespace", ""),
                             json_text_at(trigger, "metadata.name", ""));
    report->uid = xstrdup(json_text_at(trigger, "metadata.uid", ""));
    report->wanted = json_object();
    report->written = json_deep_copy(json_at(trigger, "status")) ?: json_object();
    report->timer = timer_new(client_loop(client), write_changes, report);
    return report;
}

void report_set(struct report *report, const char *field, json_t *value, bool urgent)
{
    AUTO_JSON json_t *next = value ?: json_null();
    if (json_equal(json_object_get(report->wanted, field), next))
        return;
    json_object_set(report->wanted, field, next);
    report->urgent |= urgent;
    timer_start_by(report->timer, urgent ? 0 : PAUSE_MS);
}

void report_free(struct report *report)
{
    if (!report)
        return;
    client_cancel(report->call);
    timer_free(report->timer);
    json_decref(report->wanted);
    json_decref(report->written);
    json_decref(report->writing);
    free(report->path);
    free(report->uid);
    free(report);
}
