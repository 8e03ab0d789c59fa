#include "triggers/delivery/history.h"

#include "base/clock.h"
#include "base/timer.h"
#include "triggers/delivery/outbox.h"

enum { FLUSH_MS = 50, SHARE_A_SECOND = 30, MOST_WAITING = 500 };

const char *const history_outcome_names[HISTORY_OUTCOMES] = {
    [HISTORY_SUCCEEDED] = "succeeded",
    [HISTORY_RETRYING] = "retrying",
    [HISTORY_DEAD_LETTERED] = "dead-lettered",
};

struct tally {
    int64_t listed, unlisted;
};

struct history {
    const struct binding *binding; /* NULL once it is only waiting for the outbox */
    json_t *records;
    struct tally tallies[HISTORY_OUTCOMES];
    bool sending;
    struct timer *flush, *second;
};

static void on_sent(int status, const char *detail, void *arg)
{
    (void)status;
    (void)detail;
    struct history *history = arg;
    history->sending = false;
    if (!history->binding)
        free(history);
    else if (json_array_size(history->records))
        timer_start_by(history->flush, FLUSH_MS);
}

static void send_records(void *arg)
{
    struct history *history = arg;
    const struct binding *binding = history->binding;
    if (history->sending || !json_array_size(history->records))
        return;
    json_t *item = json_pack("{ss ss ss so}", "op", "history", "namespace", binding->namespace,
                             "trigger", binding->name, "records", history->records);
    history->records = json_array();
    history->sending = true;
    outbox_send(binding->hub->outbox, item, on_sent, history);
}

static json_t *append_record(struct history *history, enum history_outcome outcome, int64_t count)
{
    json_t *record = json_pack("{ss ss}", "time", timestamp_of(clock_wall_ms()).text, "outcome",
                               history_outcome_names[outcome]);
    if (count > 1)
        json_object_set_new(record, "count", json_integer(count));
    json_array_append_new(history->records, record);
    timer_start_by(history->flush, FLUSH_MS);
    return record;
}

static bool is_full(const struct history *history)
{
    return json_array_size(history->records) >= MOST_WAITING;
}

static void end_second(void *arg)
{
    struct history *history = arg;
    if (is_full(history)) {
        timer_start(history->second, SECOND_MS);
        return;
    }
    for (size_t outcome = 0; outcome < ARRAY_LEN(history->tallies); outcome++) {
        struct tally *tally = &history->tallies[outcome];
        if (tally->unlisted)
            append_record(history, outcome, tally->unlisted);
        *tally = (struct tally){0};
    }
}

static void set_text(json_t *record, const char *field, const char *text)
{
    if (text && *text)
        json_object_set_new(record, field, json_text(slice_of(text)));
}

void history_add(struct history *history, const struct history_entry *entry)
{
    if (!history)
        return;
    timer_start_by(history->second, SECOND_MS);
    struct tally *tally = &history->tallies[entry->outcome];
    if (tally->listed == SHARE_A_SECOND || is_full(history)) {
        tally->unlisted += entry->count;
        return;
    }

    tally->listed++;
    json_t *record = append_record(history, entry->outcome, entry->count);
    set_text(record, "event", entry->event_id);
    set_text(record, "function", entry->function);
    json_object_set_new(record, "attempt", json_integer(entry->attempt));
    if (entry->status)
        json_object_set_new(record, "status", json_integer(entry->status));
    json_object_set_new(record, "durationMs", json_integer(entry->duration_ms));
    set_text(record, "request", entry->request_id);
    set_text(record, "message", entry->message);
}

struct history *history_new(const struct binding *binding)
{
    struct history *history = xcalloc(1, sizeof *history);
    history->binding = binding;
    history->records = json_array();
    history->flush = timer_new(binding->hub->program->loop, send_records, history);
    history->second = timer_new(binding->hub->program->loop, end_second, history);
    return history;
}

void history_flush(struct history *history)
{
    if (!history)
        return;
    end_second(history);
    send_records(history);
}

void history_free(struct history *history)
{
    if (!history)
        return;
    timer_free(history->flush);
    timer_free(history->second);
    json_decref(history->records);
    history->binding = NULL;
    if (!history->sending)
        free(history);
}
