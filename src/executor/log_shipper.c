#include "executor/log_shipper.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"

enum {
    GATHER_MS = 20,
    RETRY_MS = 200,
    FULL_AT = 2 * 1024 * 1024,
    DROP_AT = 3 * 1024 * 1024, /* below what the controller takes in one request */
};

struct log_shipper {
    struct client *client;
    struct timer *timer;
    struct buffer gathering;
    struct buffer sending; /* kept until the controller has it */
    bool in_flight;
};

static void on_sent(const struct client_reply *reply, void *arg)
{
    struct log_shipper *shipper = arg;
    shipper->in_flight = false;

    bool controller_is_away = reply->status == 0 || reply->status == 503;
    if (!controller_is_away)
        buffer_release(&shipper->sending);
    if (!controller_is_away && reply->result < 0)
        log_warning("some functions' log lines were not stored: %s", reply->error.message);
    if (!log_shipper_is_empty(shipper))
        timer_start(shipper->timer, controller_is_away ? RETRY_MS : GATHER_MS);
}

static void send_batch(void *arg)
{
    struct log_shipper *shipper = arg;
    if (shipper->sending.length == 0) {
        shipper->sending = shipper->gathering;
        shipper->gathering = (struct buffer){0};
    }
    struct client_request request = {
        .method = "POST",
        .path = "/v1/logs",
        .body = buffer_slice(&shipper->sending),
        .content_type = "application/x-ndjson",
        .urgent = true,
    };
    shipper->in_flight = true;
    client_send(shipper->client, &request, on_sent, shipper);
}

struct log_shipper *log_shipper_new(struct client *client)
{
    struct log_shipper *shipper = xcalloc(1, sizeof *shipper);
    shipper->client = client;
    shipper->timer = timer_new(client_loop(client), send_batch, shipper);
    return shipper;
}

void log_shipper_add(struct log_shipper *shipper, const struct log_entry *entry)
{
    if (shipper->gathering.length >= DROP_AT)
        return;

    AUTO_JSON json_t *line = json_pack(
        "{ss ss sI ss* ss so* so}", "function", entry->function_uid, "time",
        timestamp_of(entry->time_ms).text, "revision", (json_int_t)entry->revision, "instance",
        entry->instance, "stream", entry->stream, "request",
        entry->request.length ? json_text(entry->request) : NULL, "text", json_text(entry->text));
    json_append(&shipper->gathering, line);
    buffer_append_byte(&shipper->gathering, '\n');

    if (!shipper->in_flight && !timer_is_running(shipper->timer))
        timer_start(shipper->timer, GATHER_MS);
}

void log_shipper_add_record(struct log_shipper *shipper, const struct log_record *record,
                            const char *function_uid, int64_t revision, const char *container_id)
{
    AUTO_FREE char *id = xasprintf("%s-%" PRId64, container_id, record->instance);
    struct log_entry entry = {
        .function_uid = function_uid,
        .revision = revision,
        .time_ms = MIN(record->time_ms, clock_wall_ms()),
        .instance = id,
        .stream = record->stream,
        .request = record->request,
        .text = record->text,
    };
    log_shipper_add(shipper, &entry);
}

bool log_shipper_is_full(const struct log_shipper *shipper)
{
    return shipper->gathering.length >= FULL_AT;
}

bool log_shipper_is_empty(const struct log_shipper *shipper)
{
    return shipper->gathering.length == 0 && shipper->sending.length == 0;
}
