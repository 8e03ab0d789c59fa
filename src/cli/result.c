/* `kaon result` prints the stored answer to an async call as `kaon call` would have. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/answer.h"
#include "cli/output.h"
#include "cli/session.h"
#include "model/event.h"

#define WAIT_QUERY "?wait=30s"
#define WAIT_PATIENCE_MS MINUTE_MS

enum { RETRY_MS = 250 };

static bool is_pending(const json_t *result)
{
    return text_equal(json_text_at(result, "state", ""), "pending");
}

static int fetch_result(struct session *session, const char *id, bool wait, json_t **ret,
                        struct error *err)
{
    AUTO_FREE char *path = session_path(session, "results", id, wait ? WAIT_QUERY : "");
    struct client_request request = {.path = path, .timeout_ms = WAIT_PATIENCE_MS};
    for (;;) {
        AUTO_JSON json_t *result = NULL;
        int r = session_call(session, &request, NULL, &result, err);
        if (r == 0 && !(wait && is_pending(result))) {
            *ret = take_ptr(&result);
            return 0;
        }
        if (!wait || !session_should_resume(r))
            return r;
        session_sleep(session, RETRY_MS);
    }
}

/* From [[NAME, VALUE]...] to the form of a client_reply's. The caller owns the result. */
static json_t *headers_by_name(const json_t *pairs)
{
    json_t *headers = json_object(), *pair;
    size_t i;
    json_array_foreach(pairs, i, pair) {
        const char *name = json_text_at(json_array_get(pair, 0), "", "");
        const char *value = json_text_at(json_array_get(pair, 1), "", "");
        const char *earlier = json_string_value(json_object_get(headers, name));
        json_object_set_new(headers, name,
                            earlier ? json_sprintf("%s\n%s", earlier, value) : json_string(value));
    }
    return headers;
}

static int print_response(const struct arguments *arguments, const json_t *response,
                          const char *function, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    int r = event_get_bytes(response, "body", &body, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *headers = headers_by_name(json_at(response, "headers"));
    AUTO_ANSWER struct answer answer = answer_start(arguments);
    answer_on_head((int)json_int_at(response, "status", 0), headers, &answer);
    r = answer_on_data(buffer_slice(&body), &answer);
    if (r < 0)
        return error_set(err, r, "write the output");
    r = answer_conclude(&answer, function, 0, err);
    if (r == 0 && json_bool_at(response, "truncated", false))
        return error_say(err, -EFBIG,
                         "%s succeeded, but only the first %zu bytes of its answer "
                         "were kept",
                         function, body.length);
    return r;
}

static int show_result(const struct arguments *arguments, struct error *err)
{
    const char *id = arguments->words[0];
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *result = NULL;
    int r = *id ? format_of(arguments, &format, err) : usage_error(err, "the id is empty");
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r == 0)
        r = fetch_result(session, id, arguments_has(arguments, "wait"), &result, err);
    if (r != 0)
        return r;

    const char *function = json_text_at(result, "function", "the function");
    const json_t *response = json_at(result, "response");
    if (format != FORMAT_TEXT)
        print_value(result, format);
    else if (response)
        r = print_response(arguments, response, function, err);
    if (r < 0)
        return r;

    if (is_pending(result))
        return error_say(err, -EAGAIN, "the call has not ended yet; --wait waits for it");
    if (!text_equal(json_text_at(result, "state", ""), "succeeded"))
        return error_say(err, -EIO, "%s failed after %s: %s", function,
                         counted(json_int_at(result, "attempts", 0), "attempt").text,
                         json_text_at(result, "error", ""));
    return 0;
}

static const struct flag result_flags[] = {
    {"wait", .help = "Wait until the call has ended", .letter = 'w'},
    {0},
};

const struct command result_command = {
    .name = "result",
    .operands = "ID",
    .least_words = 1,
    .most_words = 1,
    .summary = "Print the answer to an async call",
    .details =
        "ID is what \"kaon call --async\" printed. The answer and the exit status are those of\n"
        "\"kaon call\". Without --wait, a call that has not ended is a failure.",
    .example = "kaon result \"$(kaon call hello --async)\" --wait",
    .flags = {result_flags, answer_flags, format_flags, session_flags},
    .run = show_result,
};
