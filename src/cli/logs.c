#include "cli/logs.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"

enum { RETRY_MS = 250 };

struct log_reader {
    struct session *session;
    struct log_query query;
    struct client_call *call;
    struct timer *retry;

    struct timestamp newest; /* of the lines printed; empty before the first */
    size_t at_newest;        /* how many of them had that time */
    size_t to_skip;          /* how many of those are still to come again, after a break */

    bool over;
    int result;
    struct error error;
};

static void print_line(const json_t *line)
{
    const char *request = json_text_at(line, "request", NULL);
    bool ours = text_equal(json_text_at(line, "stream", ""), "platform");
    AUTO_FREE char *prefix = xasprintf("%s @%jd %s %s", json_text_at(line, "time", "-"),
                                       (intmax_t)json_int_at(line, "revision", 0),
                                       request ? request : "-", ours ? "kaon: " : "");
    AUTO_FREE char *text = indent(prefix, json_text_at(line, "text", ""));
    print("%s", *text ? text : prefix);
}

static int on_line(json_t *line, void *arg)
{
    struct log_reader *reader = arg;
    const char *time = json_text_at(line, "time", "");
    int order = strcmp(time, reader->newest.text);
    if (order == 0 && reader->to_skip) {
        reader->to_skip--;
        return 0;
    }
    if (order > 0) {
        text_copy(reader->newest.text, sizeof reader->newest.text, time);
        reader->at_newest = 0;
        reader->to_skip = 0;
    }
    reader->at_newest += order >= 0;

    if (reader->query.format == FORMAT_TEXT)
        print_line(line);
    else
        print_item(line, reader->query.format);
    return reader->query.follow && fflush(stdout) != 0 ? -errno : 0;
}

static void on_ended(const struct client_reply *reply, void *arg)
{
    struct log_reader *reader = arg;
    reader->call = NULL;
    if (reader->query.follow && session_should_resume(reply->result)) {
        timer_start(reader->retry, RETRY_MS);
        return;
    }
    reader->result = session_explain(reader->session, reply, &reader->error);
    session_wake(reader->session, &reader->over);
}

static void request_lines(void *arg)
{
    struct log_reader *reader = arg;
    const struct log_query *query = &reader->query;
    bool resuming = reader->at_newest > 0;
    reader->to_skip = reader->at_newest;

    AUTO_BUFFER struct buffer suffix = {0};
    buffer_printf(&suffix, "/logs?follow=%s", query->follow ? "true" : "false");
    client_add_parameter(&suffix, "request", query->request);
    client_add_parameter(&suffix, "since", resuming ? reader->newest.text : query->since);
    client_add_parameter(&suffix, "tail", resuming ? NULL : query->tail);

    struct reference function = session_refer(reader->session, KIND_FUNCTION, query->function);
    AUTO_FREE char *path = reference_path(function, buffer_string(&suffix));
    struct client_request request = {.path = path, .on_message = on_line};
    reader->call = client_send(reader->session->client, &request, on_ended, reader);
}

struct log_reader *log_reader_start(struct session *session, const struct log_query *query)
{
    struct log_reader *reader = xmalloc(sizeof *reader);
    *reader = (struct log_reader){
        .session = session,
        .query = *query,
        .retry = timer_new(&session->loop, request_lines, reader),
    };
    request_lines(reader);
    return reader;
}

bool log_reader_is_over(const struct log_reader *reader)
{
    return reader->over;
}

int log_reader_wait(struct log_reader *reader, struct error *err)
{
    session_wait(reader->session, &reader->over);
    *err = reader->error;
    return reader->result;
}

void log_reader_free(struct log_reader **reader)
{
    AUTO_FREE struct log_reader *freeing = take_ptr(reader);
    if (!freeing)
        return;
    client_cancel(freeing->call);
    timer_free(freeing->retry);
}

static int read_since(const char *text, struct timestamp *ret, struct error *err)
{
    int64_t ms, now = clock_wall_ms();
    if (duration_parse(text, &ms, err) == 0)
        ms = now - MIN(ms, now);
    else if (timestamp_parse(text, &ms) < 0)
        return usage_error(err,
                           "--since must be a duration such as 1h, or a time such as "
                           "2030-01-31T09:00:00Z, not \"%s\"",
                           text);
    *ret = timestamp_of(ms);
    return 0;
}

static int show_logs(const struct arguments *arguments, struct error *err)
{
    struct timestamp since;
    const char *since_text = arguments_value(arguments, "since", NULL);
    struct log_query query = {
        .function = arguments->words[0],
        .request = arguments_value(arguments, "request", NULL),
        .since = since_text ? since.text : NULL,
        .tail = arguments_value(arguments, "tail", NULL),
        .follow = arguments_has(arguments, "follow"),
    };
    if (name_check(query.function, err) < 0)
        return WRONG_USAGE;
    if (query.tail && text_parse_number(slice_of(query.tail), &(int64_t){0}) < 0)
        return usage_error(err, "--tail must be a number of lines, not \"%s\"", query.tail);

    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &query.format, err);
    if (r == 0 && since_text)
        r = read_since(since_text, &since, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;
    AUTO_LOG_READER struct log_reader *reader = log_reader_start(session, &query);
    return log_reader_wait(reader, err);
}

static const struct flag log_flags[] = {
    {"follow", .help = "Go on printing new lines", .letter = 'f'},
    {"since", "DURATION|TIME", "Only lines newer than this"},
    {"request", "ID", "Only the lines of one call, by its Kaon-Request-Id"},
    {"tail", "N", "Only the last N lines"},
    {0},
};

const struct command logs_command = {
    .name = "logs",
    .operands = "NAME",
    .least_words = 1,
    .most_words = 1,
    .summary = "Print what a function has written",
    .details = "Each line has its time, its revision and the id of the call that wrote it. The\n"
               "platform's own lines, such as timeouts, start with \"kaon:\".",
    .example = "kaon logs hello --since 1h",
    .flags = {log_flags, format_flags, session_flags},
    .run = show_logs,
};
