#include "builder/transcript.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "builder/lines.h"
#include "builder/sequence.h"

enum {
    GATHER_MS = 20,
    CUT_AFTER_MS = 500,
    LIVE_SIZE = 2 * 1024 * 1024, /* of records; with the tails, within one request's limit */
    TAIL_SIZE = 16 * 1024,
    TAIL_LINES = 200,
    LAST_WORDS_SIZE = 1700,
    LAST_WORDS_LINES = 20,
};

struct transcript {
    const struct revision *revision;
    struct lines lines;
    struct timer *cut;

    size_t recorded;    /* bytes, in all */
    int64_t held_back;  /* the step's lines that came after LIVE_SIZE */
    struct buffer tail; /* its last lines, each with its newline */

    struct sequence *delivery;
    struct timer *gather;
    struct buffer gathering, sending;
    void (*on_closed)(void *arg);
    void *arg;
};

static void record(struct transcript *transcript, const char *stream, struct slice text)
{
    const struct revision *revision = transcript->revision;
    AUTO_JSON json_t *line =
        json_pack("{ss ss sI sb ss so}", "function", revision->function_uid, "time",
                  timestamp_of(clock_wall_ms()).text, "revision", (json_int_t)revision->number,
                  "build", true, "stream", stream, "text", json_text(text));
    size_t before = transcript->gathering.length;
    json_append(&transcript->gathering, line);
    buffer_append_byte(&transcript->gathering, '\n');
    transcript->recorded += transcript->gathering.length - before;

    if (transcript->sending.length == 0)
        timer_start_by(transcript->gather, GATHER_MS);
}

void transcript_note(struct transcript *transcript, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    record(transcript, "platform", slice_of(text));
}

/* The last lines of text that fit both limits. *ret_count is how many those are. */
static struct slice last_lines(struct slice text, size_t size, int64_t most, int64_t *ret_count)
{
    size_t start = text.length;
    for (*ret_count = 0; start > 0 && *ret_count < most; ++*ret_count) {
        const char *newline = memrchr(text.data, '\n', start - 1);
        size_t earlier = newline ? (size_t)(newline - text.data) + 1 : 0;
        if (text.length - earlier > size)
            break;
        start = earlier;
    }
    return slice_skip(text, start);
}

static void on_line(struct slice line, void *arg)
{
    struct transcript *transcript = arg;
    struct buffer *tail = &transcript->tail;
    buffer_append(tail, line);
    buffer_append_byte(tail, '\n');
    if (tail->length > 4 * TAIL_SIZE)
        buffer_consume(tail, tail->length - 2 * TAIL_SIZE);

    if (transcript->recorded < LIVE_SIZE)
        record(transcript, "stdout", line);
    else if (transcript->held_back++ == 0)
        transcript_note(transcript, "the log is full; the step's last lines follow when it ends");
}

static void cut(void *arg)
{
    lines_cut(&((struct transcript *)arg)->lines);
}

void transcript_write(struct transcript *transcript, struct slice bytes)
{
    lines_feed(&transcript->lines, bytes);
    if (bytes.length && memchr(bytes.data, '\n', bytes.length))
        timer_stop(transcript->cut);
    if (transcript->lines.pending.length)
        timer_start_by(transcript->cut, CUT_AFTER_MS);
}

static void record_held_back(struct transcript *transcript)
{
    int64_t count;
    struct slice rest = last_lines(buffer_slice(&transcript->tail), TAIL_SIZE,
                                   MIN(transcript->held_back, TAIL_LINES), &count);
    if (transcript->held_back > count)
        transcript_note(transcript, "%" PRId64 " lines were left out",
                        transcript->held_back - count);
    while (rest.length)
        record(transcript, "stdout", slice_split(&rest, '\n'));
    transcript->held_back = 0;
}

char *transcript_end_step(struct transcript *transcript)
{
    timer_stop(transcript->cut);
    lines_finish(&transcript->lines);
    record_held_back(transcript);

    AUTO_BUFFER struct buffer tail = transcript->tail;
    transcript->tail = (struct buffer){0};
    while (tail.length && tail.data[tail.length - 1] == '\n')
        tail.length--;

    int64_t count;
    struct slice text = buffer_slice(&tail);
    struct slice words = last_lines(text, LAST_WORDS_SIZE, LAST_WORDS_LINES, &count);
    if (count == 0)
        words = slice_skip(text, text.length - MIN(text.length, (size_t)LAST_WORDS_SIZE));
    struct buffer result = {0};
    text_append_utf8(&result, words);
    return buffer_take(&result);
}

static void on_stored(const struct client_reply *reply, void *arg)
{
    struct transcript *transcript = arg;
    if (reply->result < 0)
        log_warning("a part of a build's log was not stored: %s", reply->error.message);
    buffer_release(&transcript->sending);
    timer_start(transcript->gather, transcript->on_closed ? 0 : GATHER_MS);
}

static void finish(struct transcript *transcript)
{
    void (*on_closed)(void *arg) = transcript->on_closed;
    void *arg = transcript->arg;
    sequence_free(transcript->delivery);
    timer_free(transcript->gather);
    timer_free(transcript->cut);
    free(transcript);
    on_closed(arg);
}

static void send_batch(void *arg)
{
    struct transcript *transcript = arg;
    if (transcript->gathering.length == 0) {
        if (transcript->on_closed)
            finish(transcript);
        return;
    }
    transcript->sending = transcript->gathering;
    transcript->gathering = (struct buffer){0};
    struct client_request request = {
        .method = "POST",
        .path = "/v1/logs",
        .body = buffer_slice(&transcript->sending),
        .content_type = "application/x-ndjson",
    };
    sequence_call(transcript->delivery, &request, on_stored);
}

struct transcript *transcript_new(struct client *client, const struct revision *revision,
                                  const struct secrecy *secrecy)
{
    struct transcript *transcript = xmalloc(sizeof *transcript);
    *transcript = (struct transcript){
        .revision = revision,
        .lines = {secrecy, on_line, transcript},
        .cut = timer_new(client_loop(client), cut, transcript),
        .delivery = sequence_new(client, NULL, transcript),
        .gather = timer_new(client_loop(client), send_batch, transcript),
    };
    return transcript;
}

void transcript_close(struct transcript *transcript, void (*done)(void *arg), void *arg)
{
    transcript->on_closed = done;
    transcript->arg = arg;
    if (transcript->sending.length == 0)
        timer_start(transcript->gather, 0);
}
