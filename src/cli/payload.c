#include "cli/payload.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/input.h"
#include "cli/output.h"
#include "http/message.h"
#include "http/percent.h"

#define LARGEST_BODY GIB
#define UPLOAD_PATIENCE_MS (10 * MINUTE_MS)

const struct flag payload_flags[] = {
    {"body", "DATA|@FILE", "The body; @- reads standard input", .letter = 'd'},
    {"header", "'Name: value'", "Add a header", .letter = 'H', .repeats = true},
    {0},
};

const struct flag queueing_flags[] = {
    {"key", "KEY", "Events with one key are delivered in order"},
    {"delay", "DURATION", "Deliver it no sooner than this"},
    {"idempotency-key", "KEY", "Queue nothing if this key has been sent before"},
    {0},
};

void payload_add_header(struct payload *payload, const char *format, ...)
{
    payload->headers = xrealloc(payload->headers, payload->header_count + 2, sizeof(char *));
    va_list args;
    va_start(args, format);
    payload->headers[payload->header_count++] = xvasprintf(format, args);
    va_end(args);
    payload->headers[payload->header_count] = NULL;
}

void payload_release(struct payload *payload)
{
    for (size_t i = 0; i < payload->header_count; i++)
        free(payload->headers[i]);
    free(payload->headers);
    buffer_release(&payload->body);
}

static int read_header(const char *line, struct payload *payload, struct error *err)
{
    struct slice value = slice_of(line), name = slice_split(&value, ':');
    if (!strchr(line, ':') || !http_is_token(name) || strpbrk(line, "\r\n"))
        return usage_error(err, "-H needs 'Name: value' on one line, not \"%s\"", line);
    if (slice_equal_nocase(name, SLICE("authorization")))
        return usage_error(err, "the Authorization header carries the API's token: to send "
                                "the function one, call it through a route");
    payload->typed |= slice_equal_nocase(name, SLICE("content-type"));

    /* "Name;" is how libcurl is told to send an empty value. */
    if (slice_trim(value).length)
        payload_add_header(payload, "%s", line);
    else
        payload_add_header(payload, "%.*s;", SLICE_ARGS(name));
    return 0;
}

static int read_queueing(const struct arguments *arguments, struct payload *payload,
                         struct error *err)
{
    const char *key = arguments_value(arguments, "key", NULL);
    const char *delay = arguments_value(arguments, "delay", NULL);
    const char *once = arguments_value(arguments, "idempotency-key", NULL);

    /* An unset shell variable must not quietly cost the order, or the safety of a retry. */
    if (key && !*key)
        return usage_error(err, "--key is empty");
    if (once && (!slice_trim(slice_of(once)).length || strpbrk(once, "\r\n")))
        return usage_error(err, "--idempotency-key needs some text on one line");
    int64_t delay_ms = 0;
    if (delay && duration_parse(delay, &delay_ms, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--delay");

    if (key) {
        AUTO_BUFFER struct buffer encoded = {0};
        percent_encode(slice_of(key), &encoded);
        payload_add_header(payload, "Kaon-Key: %s", buffer_string(&encoded));
    }
    if (delay)
        payload_add_header(payload, "Kaon-Delay: %s", delay);
    if (once)
        payload_add_header(payload, "Idempotency-Key: %s", once);
    return 0;
}

int payload_read(const struct arguments *arguments, struct payload *payload, struct error *err)
{
    /* curl calls the body --data. */
    const char *folder = arguments_value(arguments, "data", "");
    if (*folder && strchr("{[@", *folder) && access(folder, F_OK) < 0)
        return usage_error(err, "--data names the server's data folder: give the body with -d");

    int r = read_queueing(arguments, payload, err);
    for (size_t i = 0; i < arguments->flag_count && r == 0; i++)
        if (text_equal(arguments->flags[i].flag->name, "header"))
            r = read_header(arguments->flags[i].value, payload, err);

    const char *data = arguments_value(arguments, "body", NULL);
    if (r < 0 || !data)
        return r;
    if (data[0] == '@')
        return input_read(data + 1, LARGEST_BODY, &payload->body, err);
    buffer_append(&payload->body, slice_of(data));
    return 0;
}

static const char *guess_type(struct slice body)
{
    struct slice text = body;
    if (slice_starts_with(text, SLICE("\uFEFF")))
        text = slice_skip(text, strlen("\uFEFF"));
    if (!text_is_utf8(text))
        return "application/octet-stream";
    AUTO_JSON json_t *value =
        json_loadb(text.data, text.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    return value ? "application/json" : "text/plain; charset=utf-8";
}

struct client_request payload_request(const struct payload *payload, const char *method,
                                      const char *path)
{
    struct slice body = buffer_slice(&payload->body);
    return (struct client_request){
        .method = method,
        .path = path,
        .body = body,
        .content_type = body.length && !payload->typed ? guess_type(body) : NULL,
        .headers = (const char *const *)payload->headers,
    };
}

int payload_enqueue(struct session *session, const struct payload *payload, const char *method,
                    const char *path, json_t **ret, struct error *err)
{
    struct client_request request = payload_request(payload, method, path);
    request.timeout_ms = UPLOAD_PATIENCE_MS;
    AUTO_JSON json_t *receipt = NULL;
    int r = session_call(session, &request, NULL, &receipt, err);
    if (r < 0)
        return r;

    print("%s", json_text_at(receipt, "result", json_text_at(receipt, "id", "")));
    if (json_bool_at(receipt, "duplicate", false))
        note("That idempotency key has been sent before, so nothing new was queued.");
    if (ret)
        *ret = take_ptr(&receipt);
    return 0;
}
