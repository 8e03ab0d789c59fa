#include "executor/local/output.h"

#include "base/clock.h"
#include "base/poller.h"
#include "base/timer.h"

enum {
    READ_SIZE = 16 * 1024,
    PIPE_SIZE = 64 * 1024,
    PERIOD_MS = 100,
    BYTES_PER_PERIOD = 256 * 1024, /* so that no function has the executor to itself */
};

struct output {
    int pipe;
    struct poller *poller;
    struct timer *pause;
    struct log_shipper *logs;
    const char *container_id;
    char *function_uid;
    int64_t revision;

    struct buffer partial;
    int64_t period_began;
    size_t period_bytes;

    bool keeps_words;
    struct buffer words;
};

static void take_record(struct output *output, struct slice line)
{
    struct log_record record;
    if (!log_record_parse(line, &record))
        return;
    if (output->keeps_words)
        log_record_keep_words(&record, &output->words);
    if (output->function_uid)
        log_shipper_add_record(output->logs, &record, output->function_uid, output->revision,
                               output->container_id);
}

static ssize_t read_some(struct output *output)
{
    struct buffer *partial = &output->partial;
    ssize_t got = read(output->pipe, buffer_reserve(partial, READ_SIZE), READ_SIZE);
    int error = got < 0 ? -errno : 0;
    partial->length += (size_t)MAX(got, 0);

    struct slice rest = buffer_slice(partial);
    while (memchr(rest.data, '\n', rest.length))
        take_record(output, slice_split(&rest, '\n'));
    buffer_consume(partial, partial->length - rest.length);
    if (partial->length == 0 || partial->length > LOG_RECORD_LONGEST)
        buffer_release(partial);
    return got < 0 ? error : got;
}

static void on_readable(int events, void *arg)
{
    (void)events;
    struct output *output = arg;
    int64_t now = clock_now_ms();
    if (now - output->period_began >= PERIOD_MS) {
        output->period_began = now;
        output->period_bytes = 0;
    }
    if (output->period_bytes >= BYTES_PER_PERIOD || log_shipper_is_full(output->logs)) {
        poller_set(output->poller, 0);
        timer_start(output->pause, output->period_began + PERIOD_MS - now);
        return;
    }
    ssize_t got = read_some(output);
    if (got > 0)
        output->period_bytes += (size_t)got;
    else if (got != -EAGAIN)
        poller_set(output->poller, 0);
}

static void resume(void *arg)
{
    struct output *output = arg;
    poller_set(output->poller, UV_READABLE);
}

struct output *output_new(uv_loop_t *loop, int pipe, struct log_shipper *logs,
                          const char *container_id)
{
    struct output *output = xmalloc(sizeof *output);
    *output = (struct output){
        .pipe = pipe, .logs = logs, .container_id = container_id, .keeps_words = true};
    output->poller = poller_new(loop, pipe, UV_READABLE, on_readable, output);
    output->pause = timer_new(loop, resume, output);
    return output;
}

void output_attribute(struct output *output, const char *function_uid, int64_t revision)
{
    replace_string(&output->function_uid, function_uid);
    output->revision = revision;
}

int output_pipe(const struct output *output)
{
    return output->pipe;
}

void output_drain(struct output *output)
{
    for (int reads = 0; reads <= PIPE_SIZE / READ_SIZE && read_some(output) > 0; reads++)
        continue;
}

const char *output_last_words(struct output *output)
{
    return buffer_string(&output->words);
}

void output_forget_words(struct output *output)
{
    output->keeps_words = false;
    buffer_release(&output->words);
}

void output_free(struct output *output)
{
    if (!output)
        return;
    poller_free(output->poller);
    timer_free(output->pause);
    close(output->pipe);
    buffer_release(&output->partial);
    buffer_release(&output->words);
    free(output->function_uid);
    free(output);
}
