#include "pod/logs.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/poller.h"
#include "base/timer.h"
#include "sandbox/log_record.h"

enum {
    READ_SIZE = 16 * KIB,
    PERIOD_MS = 100,
    BYTES_PER_PERIOD = 256 * KIB, /* so that no function has the executor to itself */
    HUSH_MS = 250,
    MOST_KEPT = MIB, /* more than an agent and its pipes can hold */
};

struct logs {
    int pipe;
    struct poller *poller;
    struct timer *pause;
    struct control *control;
    enum logs_mode mode;
    bool is_hurried, has_ended;

    struct buffer partial; /* a record whose end has not come */
    struct buffer unsent;  /* whole records */
    struct buffer words;
    int64_t period_began;
    size_t period_bytes;
};

static void take_records(struct logs *logs, struct slice records)
{
    if (logs->mode != LOGS_NOBODYS)
        buffer_append(&logs->unsent, records);
    while (logs->mode != LOGS_SERVING && records.length) {
        struct log_record record;
        if (log_record_parse(slice_split(&records, '\n'), &record))
            log_record_keep_words(&record, &logs->words);
    }
}

/* False if there was nothing to read. */
static bool read_some(struct logs *logs)
{
    struct buffer *partial = &logs->partial;
    ssize_t got = read(logs->pipe, buffer_reserve(partial, READ_SIZE), READ_SIZE);
    logs->has_ended = got == 0 || (got < 0 && errno != EAGAIN);
    partial->length += (size_t)MAX(got, 0);
    logs->period_bytes += (size_t)MAX(got, 0);

    const char *last = memrchr(partial->data, '\n', partial->length);
    size_t whole = last ? (size_t)(last - partial->data) + 1 : 0;
    take_records(logs, (struct slice){partial->data, whole});
    buffer_consume(partial, whole);
    if (partial->length == 0 || partial->length > LOG_RECORD_LONGEST)
        buffer_release(partial);
    return got > 0;
}

static void send_unsent(struct logs *logs)
{
    if (logs->unsent.length == 0 || !control_is_connected(logs->control))
        return;
    json_t *text = json_text(buffer_slice(&logs->unsent));
    control_send(logs->control, json_pack("{ss so}", "type", "logs", "text", text));
    buffer_release(&logs->unsent);
}

static bool may_read(struct logs *logs)
{
    if (logs->has_ended)
        return false;
    if (logs->is_hurried)
        return logs->unsent.length + control_backlog(logs->control) < MOST_KEPT;
    if (logs->mode != LOGS_NOBODYS && !control_is_connected(logs->control))
        return false;

    int64_t now = clock_now_ms();
    if (now - logs->period_began >= PERIOD_MS) {
        logs->period_began = now;
        logs->period_bytes = 0;
    }
    if (logs->period_bytes < BYTES_PER_PERIOD && control_backlog(logs->control) < BYTES_PER_PERIOD)
        return true;
    timer_start(logs->pause, logs->period_began + PERIOD_MS - now);
    return false;
}

static void on_readable(int events, void *arg)
{
    (void)events;
    struct logs *logs = arg;
    if (may_read(logs))
        read_some(logs);
    else
        poller_set(logs->poller, 0);
    send_unsent(logs);
}

static void resume(void *arg)
{
    struct logs *logs = arg;
    poller_set(logs->poller, UV_READABLE);
}

struct logs *logs_new(uv_loop_t *loop, int pipe, struct control *control)
{
    struct logs *logs = xmalloc(sizeof *logs);
    *logs = (struct logs){
        .pipe = pipe,
        .poller = poller_new(loop, pipe, UV_READABLE, on_readable, logs),
        .pause = timer_new(loop, resume, logs),
        .control = control,
    };
    return logs;
}

void logs_set_mode(struct logs *logs, enum logs_mode mode)
{
    logs->mode = mode;
    if (mode == LOGS_SERVING)
        buffer_release(&logs->words);
}

void logs_hush(struct logs *logs)
{
    /* As if the present period were used up, and lasted that long. */
    logs->period_began = clock_now_ms() + HUSH_MS - PERIOD_MS;
    logs->period_bytes = BYTES_PER_PERIOD;
}

void logs_hurry(struct logs *logs)
{
    logs->is_hurried = true;
    resume(logs);
}

void logs_flush(struct logs *logs)
{
    for (int reads = 0; reads < MOST_KEPT / READ_SIZE && may_read(logs) && read_some(logs); reads++)
        continue;
    send_unsent(logs);
    resume(logs);
}

const char *logs_last_words(struct logs *logs)
{
    return buffer_string(&logs->words);
}

void logs_abandon(struct logs *logs)
{
    fs_write_all(STDOUT_FILENO, buffer_slice(&logs->unsent));
    buffer_release(&logs->unsent);
}
