#include "cli/conformance.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/handler.h"
#include "cli/outcome.h"

#define LARGE_BODY ((size_t)(3 * MIB))
#define CHUNKED_BODY ((size_t)(300 * KIB))
#define LOG_PATIENCE_MS (5 * SECOND_MS)
#define MISSING_HANDLER "missing_handler"

enum { CALLS_IN_TURN = 20, CALLS_AT_ONCE = 8, NAP_MS = 200, POLL_MS = 10, BYTES_QUOTED = 300 };

/* A busy machine can make a good runtime look slow once, but not a slow one look good. */
enum { TRIES = 4 };

/* Judging replies */

static int fail(struct probe_call *call, const char *expected, struct error *err)
{
    if (call->result < 0)
        return error_say(err, -EPROTO, "%s: %s", call->target, call->error.message);
    const char *failure = probe_call_header(call, "kaon-error");
    AUTO_JSON json_t *problem = *failure ? json_loads(buffer_string(&call->reply), 0, NULL) : NULL;
    const char *body = json_text_at(problem, "detail", buffer_string(&call->reply));
    return error_say(err, -EPROTO, "%s: expected %s, but got %d%s%s with \"%.*s\"%s%s",
                     call->target, expected, call->status, *failure ? " " : "", failure,
                     BYTES_QUOTED, body, problem ? "\n" : "", json_text_at(problem, "trace", ""));
}

static bool is_reply(const struct probe_call *call, int status, struct slice body)
{
    return call->result == 0 && call->status == status &&
           slice_equal(buffer_slice(&call->reply), body);
}

static int expect(struct probe_call *call, int status, const char *body, struct error *err)
{
    AUTO_FREE char *expected = xasprintf("%d with \"%s\"", status, body);
    return is_reply(call, status, slice_of(body)) ? 0 : fail(call, expected, err);
}

static int expect_echo(struct probe_call *call, struct error *err)
{
    if (is_reply(call, 200, call->body))
        return 0;
    if (call->result < 0 || call->status != 200)
        return fail(call, "200 with the same body", err);
    size_t same = 0;
    while (same < MIN(call->reply.length, call->body.length) &&
           call->reply.data[same] == call->body.data[same])
        same++;
    return error_say(err, -EPROTO, "sent %zu bytes and got %zu back, which differ after %zu",
                     call->body.length, call->reply.length, same);
}

static int expect_failure(struct probe_call *call, const char *failure, struct error *err)
{
    AUTO_FREE char *expected = xasprintf("Kaon-Error: %s", failure);
    return text_equal(probe_call_header(call, "kaon-error"), failure) ? 0
                                                                      : fail(call, expected, err);
}

static int echo(struct probe *probe, struct slice body, const char *header, struct error *err)
{
    const char *const headers[] = {header, NULL};
    AUTO_PROBE_CALL struct probe_call call = {"/echo", .headers = headers, .body = body};
    probe_call(probe, &call, 1);
    return expect_echo(&call, err);
}

static int answers_again(struct probe *probe, struct error *err)
{
    int r = echo(probe, SLICE("still there"), NULL, err);
    return r < 0 ? error_wrap(err, r, "the next call") : 0;
}

static int with_patience(int (*check)(struct probe *probe, struct error *err), struct probe *probe,
                         struct error *err)
{
    int r = check(probe, err);
    for (int tried = 1; tried < TRIES && r < 0 && r != NOT_OFFERED; tried++)
        r = check(probe, err);
    return r;
}

static int read_activity(struct probe *probe, json_t **ret, struct error *err)
{
    return session_get(probe->session, reference_of(probe->function), "/activity", ret, err);
}

/* Requests */

/* What follows "key=" on a line of the reply; NULL if no line has it. The caller frees it. */
static char *described(const struct probe_call *call, const char *key)
{
    for (struct slice rest = buffer_slice(&call->reply); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        if (slice_equal(slice_split(&line, '='), slice_of(key)))
            return xasprintf("%.*s", SLICE_ARGS(line));
    }
    return NULL;
}

static int check_deadline(const struct probe_call *call, struct error *err)
{
    /* The server's clock need not be ours. This is close enough to tell the unit. */
    AUTO_FREE char *text = described(call, "deadline");
    int64_t deadline;
    if (text && text_parse_number(slice_of(text), &deadline) == 0 &&
        llabs(deadline - clock_wall_ms()) < 24 * HOUR_MS)
        return 0;
    return error_say(err, -EPROTO, "/describe: deadline is \"%s\", not milliseconds since 1970",
                     text ? text : "");
}

static int check_event(struct probe *probe, struct error *err)
{
    const char *const headers[] = {"X-Probe: one, two", "Kaon-Attempt: 3", "Ce-Type: probe.sent",
                                   NULL};
    AUTO_PROBE_CALL struct probe_call call = {"/describe?a=1&q=caf%C3%A9+%26%20tea", "PUT",
                                              headers};
    probe_call(probe, &call, 1);
    if (call.result < 0 || call.status != 200)
        return fail(&call, "200", err);

    const char *const facts[][2] = {
        {"method", "PUT"},
        {"path", "/describe"},
        {"query", "caf\u00e9 & tea"},
        {"header", "one, two"},
        {"env", PROBE_VARIABLE},
        {"request", probe_call_header(&call, "kaon-request-id")},
        {"function", probe->name},
        {"type", "probe.sent"},
        {"attempt", "3"},
        {"caller", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(facts); i++) {
        AUTO_FREE char *value = described(&call, facts[i][0]);
        if (!value)
            return error_say(err, -EPROTO, "/describe: there is no line for %s", facts[i][0]);
        if (!text_equal(value, facts[i][1]))
            return error_say(err, -EPROTO, "/describe: %s is \"%s\", not \"%s\"", facts[i][0],
                             value, facts[i][1]);
    }
    return check_deadline(&call, err);
}

static int check_binary(struct probe *probe, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    buffer_append(&body, SLICE("\uFEFF\r\n\r\n0\r\n\r\n"));
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        buffer_append_byte(&body, (char)byte);
    buffer_append(&body, SLICE("\n\n"));
    return echo(probe, buffer_slice(&body), NULL, err);
}

static int echo_noise(struct probe *probe, size_t size, const char *header, struct error *err)
{
    AUTO_FREE char *noise = xmalloc(size);
    random_fill(noise, size);
    return echo(probe, (struct slice){noise, size}, header, err);
}

static int check_large(struct probe *probe, struct error *err)
{
    return echo_noise(probe, LARGE_BODY, NULL, err);
}

static int check_chunked(struct probe *probe, struct error *err)
{
    return echo_noise(probe, CHUNKED_BODY, "Transfer-Encoding: chunked", err);
}

/* Replies */

static int check_status(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/status"};
    probe_call(probe, &call, 1);
    int r = expect(&call, 418, "teapot", err);
    if (r == 0 && !text_equal(probe_call_header(&call, "x-probe"), "yes"))
        return error_say(err, -EPROTO, "/status: the reply lacks the header x-probe: yes");
    if (r == 0 && !text_equal(probe_call_header(&call, "set-cookie"), "a=1\nb=2"))
        return error_say(err, -EPROTO, "/status: expected a set-cookie for a=1 and one for b=2");
    return r;
}

static int check_empty(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/empty"};
    probe_call(probe, &call, 1);
    int r = expect(&call, 204, "", err);
    return r < 0 ? r : answers_again(probe, err);
}

static int check_head(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/status", "HEAD"};
    probe_call(probe, &call, 1);
    int r = expect(&call, 418, "", err);
    return r < 0 ? r : answers_again(probe, err);
}

static int stream_once(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/stream"};
    probe_call(probe, &call, 1);
    if (call.status == 501)
        return error_say(err, NOT_OFFERED, "the probe answers 501");
    int r = expect(&call, 200, "1\n2\n", err);
    if (r == 0 && call.first_piece == call.reply.length)
        return error_say(err, -EPROTO, "/stream: the first piece was held back until the last");
    return r;
}

static int check_stream(struct probe *probe, struct error *err)
{
    return with_patience(stream_once, probe, err);
}

/* Connections */

/* This comes before anything that could make an instance fail, so any failure is from here. */
static int check_keep_alive(struct probe *probe, struct error *err)
{
    int r = 0;
    for (int i = 1; i <= CALLS_IN_TURN && r == 0; i++) {
        AUTO_FREE char *body = xasprintf("call %0*d", i, i);
        r = echo(probe, slice_of(body), NULL, err);
    }
    AUTO_JSON json_t *activity = NULL;
    if (r == 0)
        r = read_activity(probe, &activity, err);
    const json_t *failure = json_array_get(json_at(activity, "failures"), 0);
    return failure ? error_say(err, -EPROTO, "%s", json_text_at(failure, "message", "")) : r;
}

static int nap_together(struct probe *probe, struct error *err)
{
    AUTO_FREE char *target = xasprintf("/sleep?ms=%d", NAP_MS);
    int64_t concurrency = probe_concurrency(probe);
    size_t count = concurrency > 1 ? (size_t)MIN(concurrency, CALLS_AT_ONCE) : CALLS_AT_ONCE / 2;
    struct probe_call calls[CALLS_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        calls[i] = (struct probe_call){target};

    int64_t began = clock_now_ms();
    probe_call(probe, calls, count);
    int64_t took = clock_now_ms() - began;
    int r = 0;
    for (size_t i = 0; i < count; i++) {
        if (r == 0)
            r = expect(&calls[i], 200, "awake", err);
        probe_call_release(&calls[i]);
    }
    if (r == 0 && concurrency > 1 && took >= (int64_t)count * NAP_MS)
        return error_say(err, -EPROTO,
                         "the Runtime's concurrency is %jd, but %zu calls of %d ms took %jd ms",
                         (intmax_t)concurrency, count, NAP_MS, (intmax_t)took);
    return r;
}

static int check_concurrency(struct probe *probe, struct error *err)
{
    return with_patience(nap_together, probe, err);
}

static int check_forks(struct probe *probe, struct error *err)
{
    if (!json_bool_at(probe->runtime, "spec.run.forks", false))
        return error_say(err, NOT_OFFERED, "run.forks is not set");
    AUTO_JSON json_t *activity = NULL;
    int r = read_activity(probe, &activity, err);
    if (r < 0)
        return r;
    const json_t *why_not = json_array_get(json_at(activity, "notes"), 0);
    size_t i;
    json_t *start;
    json_array_foreach(json_at(activity, "starts"), i, start)
        if (!why_not && text_equal(json_text_at(start, "kind", ""), "fork"))
            return 0;
    return error_say(err, -EPROTO, "%s", json_text_at(why_not, "", "no instance was forked"));
}

static int check_call(struct probe *probe, struct error *err)
{
    AUTO_FREE char *target = xasprintf("/call?name=%s", probe->name);
    AUTO_PROBE_CALL struct probe_call call = {target};
    probe_call(probe, &call, 1);
    if (call.status == 501)
        return error_say(err, NOT_OFFERED, "the probe answers 501");
    return expect(&call, 200, "ping", err);
}

/* Logs */

struct search {
    const char *text;
    size_t count;
    char request[64]; /* of the last line that holds the text */
};

static int on_log_line(json_t *line, void *arg)
{
    struct search *search = arg;
    if (strstr(json_text_at(line, "text", ""), search->text)) {
        search->count++;
        text_copy(search->request, sizeof search->request, json_text_at(line, "request", ""));
    }
    return 0;
}

static int await_lines(struct probe *probe, struct search *search, size_t count, struct error *err)
{
    AUTO_FREE char *path = reference_path(reference_of(probe->function), "/logs");
    struct client_request request = {.path = path, .on_message = on_log_line};
    for (int64_t deadline = clock_now_ms() + LOG_PATIENCE_MS; clock_now_ms() < deadline;) {
        search->count = 0;
        int r = session_call(probe->session, &request, search, NULL, err);
        if (r < 0 || search->count >= count)
            return r;
        session_sleep(probe->session, POLL_MS);
    }
    return error_say(err, -EPROTO, "\"%s\" did not reach the log: is output held back?",
                     search->text);
}

static int check_logs(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/log"};
    probe_call(probe, &call, 1);
    int r = expect(&call, 200, "logged", err);
    return r < 0 ? r : await_lines(probe, &(struct search){"probe log"}, 1, err);
}

/* This is the second call to log, so an id that is left over from the first shows. */
static int check_request_ids(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/log"};
    probe_call(probe, &call, 1);
    struct search search = {"probe log"};
    int r = await_lines(probe, &search, 2, err);
    const char *id = probe_call_header(&call, "kaon-request-id");
    if (r < 0 || text_equal(search.request, id))
        return r;
    if (!*search.request)
        return error_say(err, NOT_OFFERED, "lines carry no request id");
    return error_say(err, -EPROTO, "the line of call %s has the id %s", id, search.request);
}

/* Failures */

static int check_failure(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/fail"};
    probe_call(probe, &call, 1);
    int r = expect_failure(&call, "handler", err);
    if (r == 0 && !strstr(buffer_string(&call.reply), "probe failure"))
        r = fail(&call, "the message \"probe failure\"", err);
    if (r == 0)
        r = await_lines(probe, &(struct search){"probe failure"}, 1, err);
    return r < 0 ? r : answers_again(probe, err);
}

/* Where each call has a process of its own, the end of that is only the handler's failure. */
static int check_crash(struct probe *probe, struct error *err)
{
    AUTO_PROBE_CALL struct probe_call call = {"/exit"};
    probe_call(probe, &call, 1);
    bool survived = text_equal(probe_call_header(&call, "kaon-error"), "handler");
    int r = survived ? 0 : expect_failure(&call, "crashed", err);
    return r < 0 ? r : answers_again(probe, err);
}

static int check_timeout(struct probe *probe, struct error *err)
{
    int r = probe_change(probe, json_pack("{ss}", "timeout", "400ms"), err);
    if (r < 0)
        return r;
    AUTO_PROBE_CALL struct probe_call call = {"/sleep?ms=20000"};
    probe_call(probe, &call, 1);
    r = expect_failure(&call, "timeout", err);
    return r < 0 ? r : with_patience(answers_again, probe, err);
}

static int check_missing_handler(struct probe *probe, struct error *err)
{
    struct slice file = handler_stem(probe->handler ? probe->handler : "");
    json_t *handler =
        json_sprintf("%.*s%s" MISSING_HANDLER, SLICE_ARGS(file), file.length ? "." : "");
    struct error failure;
    int r = probe_change(probe, json_pack("{so}", "handler", handler), &failure);
    if (r == 0 && !probe->handler)
        return error_say(err, NOT_OFFERED, "the runtime takes no handler");
    if (r == 0)
        return error_say(err, -EPROTO, "a handler that does not exist was said to have loaded");
    if (r != -ENOEXEC)
        return error_say(err, r, "%s", failure.message);
    if (!strstr(outcome_message(probe->function), MISSING_HANDLER))
        return error_say(err, -EPROTO, "the failure does not name the handler: %s",
                         failure.message);
    return 0;
}

const struct check conformance_checks[] = {
    {"load", "the probe builds and loads", probe_deploy},
    {"keep-alive", "an instance takes one call after another", check_keep_alive},
    {"event", "the handler sees the request, its context and its variables", check_event},
    {"binary-body", "every byte value comes back as it was sent", check_binary},
    {"large-body", "so does a body of megabytes", check_large},
    {"chunked-body", "so does one that is sent in chunks", check_chunked},
    {"status", "the handler sets the status, and headers that repeat", check_status},
    {"empty", "a reply may have no body", check_empty},
    {"head", "HEAD is answered, and so is the call after it", check_head},
    {"concurrency", "calls that overlap are all answered", check_concurrency},
    {"forks", "instances are forked from a template", check_forks},
    {"stream", "each piece of a stream is sent at once", check_stream},
    {"call", "context.call reaches a function", check_call},
    {"logs", "output reaches the log", check_logs},
    {"request-ids", "a line of the log has the id of its call", check_request_ids},
    {"failure", "a handler's failure is reported and logged", check_failure},
    {"crash", "the function recovers when its process ends", check_crash},
    {"timeout", "the function recovers from a call that takes too long", check_timeout},
    {"missing-handler", "a handler that does not exist fails the deploy", check_missing_handler},
    {0},
};
