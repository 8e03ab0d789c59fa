#include "http/lines.h"

#include "base/net.h"
#include "http/head.h"
#include "http/stream.h"

enum { MAX_LINE = 16 * MIB, MAX_BACKLOG = 64 * MIB };

struct lines {
    struct stream *stream; /* NULL once closed */
    const struct lines_events *events;
    void *arg;
    struct buffer partial; /* a line whose end has not come yet */
    bool upgrading;
    struct http_head_reader answer;
};

/* Whatever calls back does so last, because the callback may free the connection. */
static void close_lines(void *arg)
{
    struct lines *lines = arg;
    stream_free(take_ptr(&lines->stream));
    lines->events->on_close(lines->arg);
}

static void read_answer(struct lines *lines, struct slice *input)
{
    struct error err;
    int r = http_head_read(&lines->answer, input, &err);
    if (r < 0 || (lines->answer.complete && lines->answer.head.status != 101)) {
        close_lines(lines);
    } else if (lines->answer.complete) {
        lines->upgrading = false;
        lines->events->on_open(lines->arg);
    }
}

static void read_line(struct lines *lines, struct slice *input)
{
    size_t available = input->length;
    struct slice line = slice_split(input, '\n');
    if (lines->partial.length + line.length > MAX_LINE) {
        close_lines(lines);
        return;
    }
    bool complete = line.length < available;
    if (!complete || lines->partial.length) {
        buffer_append(&lines->partial, line);
        line = buffer_slice(&lines->partial);
    }
    if (!complete)
        return;

    AUTO_JSON json_t *message = NULL;
    struct error err;
    bool valid = json_parse(line, &message, &err) == 0 && json_is_object(message);
    buffer_release(&lines->partial);
    if (valid)
        lines->events->on_message(message, lines->arg);
    else
        close_lines(lines);
}

static size_t on_data(struct slice bytes, void *arg)
{
    struct lines *lines = arg;
    struct slice input = bytes;
    if (lines->upgrading)
        read_answer(lines, &input);
    else
        read_line(lines, &input);
    return bytes.length - input.length;
}

static void on_end(int error, void *arg)
{
    (void)error;
    close_lines(arg);
}

/* A write that fails is no reason to close: the peer's last messages may still be unread. */
static void on_broken(void *arg)
{
    struct lines *lines = arg;
    stream_stop_input(lines->stream);
}

struct lines *lines_new(uv_loop_t *loop, int fd, const struct lines_events *events, void *arg)
{
    static const struct stream_events stream_events = {on_data, on_end, NULL, on_broken};

    net_watch_peer(fd);
    struct lines *lines = xcalloc(1, sizeof *lines);
    lines->stream = stream_new(loop, fd, 0, &stream_events, lines);
    lines->events = events;
    lines->arg = arg;
    return lines;
}

struct lines *lines_upgrade(uv_loop_t *loop, int fd, const char *target, const char *protocol,
                            const char *token, const struct lines_events *events, void *arg)
{
    struct lines *lines = lines_new(loop, fd, events, arg);
    lines->upgrading = true;
    http_head_start(&lines->answer, HTTP_HEAD_OF_RESPONSE);
    buffer_printf(stream_output(lines->stream),
                  "GET %s HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer %s\r\n"
                  "connection: upgrade\r\nupgrade: %s\r\n\r\n",
                  target, token, protocol);
    return lines;
}

void lines_send(struct lines *lines, json_t *message)
{
    if (lines->stream) {
        struct buffer *out = stream_output(lines->stream);
        json_append(out, message);
        buffer_append_byte(out, '\n');
        if (stream_backlog(lines->stream) > MAX_BACKLOG)
            stream_break(lines->stream);
    }
    json_decref(message);
}

void lines_flush(struct lines *lines)
{
    if (lines->stream)
        stream_flush(lines->stream);
}

size_t lines_backlog(const struct lines *lines)
{
    return lines->stream ? stream_backlog(lines->stream) : 0;
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    lines_flush(lines);
    stream_free(lines->stream);
    buffer_release(&lines->partial);
    http_head_release(&lines->answer);
    free(lines);
}
