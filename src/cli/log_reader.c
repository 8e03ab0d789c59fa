#include "cli/log_reader.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "cli/colour.h"

enum { RETRY_MS = 250 };

/* Where to resume with a server too old to give positions. Lines that are stored out of order by
 * time can then be lost or repeated. */
struct time_mark {
    struct timestamp newest; /* of the lines printed; empty before the first */
    size_t at_newest;        /* how many of them had that time */
    size_t to_skip;          /* how many of those are still to come again, after a break */
};

struct log_reader {
    struct session *session;
    struct log_query query;
    struct client_call *call;
    struct timer *retry;

    int64_t position; /* of the last line printed; 0 before the first */
    bool goes_by_time;
    struct time_mark mark;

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
    struct slice rest = slice_of(json_text_at(line, "text", ""));
    do {
        struct slice text = slice_split(&rest, '\n');
        struct line shown = {0};
        line_add(&shown, TONE_FAINT, "%s @%jd %s ", json_text_at(line, "time", "-"),
                 (intmax_t)json_int_at(line, "revision", 0), request ?: "-");
        line_add(&shown, TONE_WARNING, "%s", is_ours(line) ? "kaon: " : "");
        line_add(&shown, TONE_PLAIN, "%.*s", SLICE_ARGS(text));
        line_end(&shown);
    } while (rest.length);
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

/* False for a line that has been printed before. */
static bool advance_mark(struct time_mark *mark, const char *time)
{
    int order = strcmp(time, mark->newest.text);
    if (order == 0 && mark->to_skip) {
        mark->to_skip--;
        return false;
    }
    if (order > 0) {
        *mark = (struct time_mark){0};
        text_copy(mark->newest.text, sizeof mark->newest.text, time);
    }
    mark->at_newest += order >= 0;
    return true;
}

static int on_line(json_t *line, void *arg)
{
    struct log_reader *reader = arg;
    if (!advance_mark(&reader->mark, json_text_at(line, "time", "")))
        return 0;
    reader->position = json_int_at(line, "position", 0);
    json_object_del(line, "position");

    show(&reader->query, line);
    return reader->query.follow && fflush(stdout) != 0 ? -errno : 0;
}

static void on_ended(const struct client_reply *reply, void *arg)
{
    struct log_reader *reader = arg;
    reader->call = NULL;
    if (reply->status == 400 && !reader->goes_by_time) {
        reader->goes_by_time = true;
        timer_start(reader->retry, 0);
        return;
    }
    bool wants_more = reader->query.follow || (reader->finishing && reply->result < 0);
    if (wants_more && session_should_resume(reply->result)) {
        timer_start(reader->retry, RETRY_MS);
        return;
    }
    reader->result = session_explain(reader->session, reply, &reader->error);
    session_wake(reader->session, &reader->over);
}

static void add_starting_point(struct log_reader *reader, struct buffer *suffix)
{
    struct time_mark *mark = &reader->mark;
    if (reader->goes_by_time && mark->at_newest) {
        mark->to_skip = mark->at_newest;
        client_add_parameter(suffix, "since", mark->newest.text);
        return;
    }
    client_add_parameter(suffix, "since", reader->query.since);
    if (reader->position)
        buffer_printf(suffix, "&after=%jd", (intmax_t)reader->position);
    else
        client_add_parameter(suffix, "tail", reader->query.tail);
}

static void request_lines(void *arg)
{
    struct log_reader *reader = arg;
    const struct log_query *query = &reader->query;

    AUTO_BUFFER struct buffer suffix = {0};
    buffer_printf(&suffix, "/logs?follow=%s", query->follow ? "true" : "false");
    if (query->build)
        buffer_printf(&suffix, "&build=%jd", (intmax_t)query->build);
    client_add_parameter(&suffix, "request", query->request);
    client_add_parameter(&suffix, "positions", reader->goes_by_time ? NULL : "true");
    add_starting_point(reader, &suffix);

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
