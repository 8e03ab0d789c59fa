#include "cli/log_reader.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"

enum { RETRY_MS = 250 };

struct log_reader {
    struct session *session;
    struct log_query query;
    struct client_call *call;
    struct timer *retry;

    struct timestamp newest; /* of the lines printed; empty before the first */
    size_t at_newest;        /* how many of them had that time */
    size_t to_skip;          /* how many of those are still to come again, after a break */

    bool finishing, over;
    int result;
    struct error error;
};

static bool is_ours(const json_t *line)
{
    return text_equal(json_text_at(line, "stream", ""), "platform");
}

char *log_build_text(const json_t *line)
{
    AUTO_FREE char *text = plain_text(slice_of(json_text_at(line, "text", "")));
    return xasprintf("%s%s", is_ours(line) ? "kaon: " : "", text);
}

void log_print_line(const json_t *line)
{
    const char *request = json_text_at(line, "request", NULL);
    AUTO_FREE char *prefix = xasprintf("%s @%jd %s %s", json_text_at(line, "time", "-"),
                                       (intmax_t)json_int_at(line, "revision", 0),
                                       request ? request : "-", is_ours(line) ? "kaon: " : "");
    AUTO_FREE char *text = indent(prefix, json_text_at(line, "text", ""));
    print("%s", *text ? text : prefix);
}

static void show(const struct log_query *query, const json_t *line)
{
    if (query->show) {
        query->show(line, query->arg);
    } else if (query->format != FORMAT_TEXT) {
        print_item(line, query->format);
    } else if (query->build) {
        AUTO_FREE char *text = log_build_text(line);
        print("%s", text);
    } else {
        log_print_line(line);
    }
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

    show(&reader->query, line);
    return reader->query.follow && fflush(stdout) != 0 ? -errno : 0;
}

static void on_ended(const struct client_reply *reply, void *arg)
{
    struct log_reader *reader = arg;
    reader->call = NULL;
    bool wants_more = reader->query.follow || (reader->finishing && reply->result < 0);
    if (wants_more && session_should_resume(reply->result)) {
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
    if (query->build)
        buffer_printf(&suffix, "&build=%jd", (intmax_t)query->build);
    client_add_parameter(&suffix, "request", query->request);
    client_add_parameter(&suffix, "since", resuming ? reader->newest.text : query->since);
    client_add_parameter(&suffix, "tail", resuming ? NULL : query->tail);

    AUTO_FREE char *path = reference_path(query->function, buffer_string(&suffix));
    struct client_request request = {.path = path, .on_message = on_line, .urgent = query->follow};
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

void log_reader_finish(struct log_reader *reader)
{
    reader->finishing = true;
    if (reader->over || !reader->query.follow)
        return;
    reader->query.follow = false;
    client_cancel(take_ptr(&reader->call));
    timer_stop(reader->retry);
    request_lines(reader);
}

bool log_reader_is_over(const struct log_reader *reader)
{
    return reader->over;
}

int log_reader_wait(struct log_reader *reader, struct error *err)
{
    if (!reader->over)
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
