#include <ctype.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/session.h"

/* The server keeps the function's own limits. This only has to outlast the longest that can be
 * set: a day each to wait, to load and to run. */
#define PATIENCE_MS (73 * HOUR_MS)

#define LARGEST_BODY GIB
#define LARGEST_PROBLEM ((size_t)MIB)

struct response {
    bool show_head, to_terminal;
    int status;
    bool from_platform; /* the body explains a failure, and is not the function's */
    char *failure;      /* Kaon-Error, or NULL */
    struct buffer held; /* that explanation, or the start of a character */
    bool line_open;
};

static void on_head(int status, const json_t *headers, void *arg)
{
    struct response *response = arg;
    response->status = status;
    replace_string(&response->failure, json_text_at(headers, "kaon-error", NULL));
    response->from_platform =
        response->failure || (status >= 400 && !json_at(headers, "kaon-request-id"));
    if (!response->show_head)
        return;

    print("HTTP %d", status);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)headers, name, value) {
        AUTO_FREE char *prefix = xasprintf("%s: ", name);
        AUTO_FREE char *lines = indent(prefix, json_string_value(value));
        print("%s", *lines ? lines : prefix);
    }
    putchar('\n');
}

/* How many bytes at the end may be the start of a character, or of a CRLF, that is not all here. */
static size_t unfinished_length(struct slice text)
{
    if (text.length && text.data[text.length - 1] == '\r')
        return 1;
    for (size_t length = 1; length <= MIN(text.length, 3); length++) {
        struct slice tail = slice_skip(text, text.length - length);
        if ((tail.data[0] & 0xc0) == 0xc0)
            return text_is_utf8(tail) ? 0 : length;
    }
    return 0;
}

static void show_on_terminal(struct response *response, size_t count)
{
    AUTO_BUFFER struct buffer safe = {0};
    for (struct slice rest = {response->held.data, count}; rest.length;) {
        size_t before = rest.length;
        struct slice line = slice_split(&rest, '\n');
        response->line_open = line.length == before;
        if (!response->line_open && line.length && line.data[line.length - 1] == '\r')
            line.length--;
        text_append_printable(&safe, line);
        buffer_append(&safe, response->line_open ? SLICE("") : SLICE("\n"));
    }
    fputs(buffer_string(&safe), stdout);
    if (count)
        buffer_consume(&response->held, count);
}

static int on_data(struct slice bytes, void *arg)
{
    struct response *response = arg;
    struct buffer *held = &response->held;
    if (response->from_platform) {
        bytes.length = MIN(bytes.length, LARGEST_PROBLEM - held->length);
        buffer_append(held, bytes);
    } else if (response->to_terminal) {
        buffer_append(held, bytes);
        show_on_terminal(response, held->length - unfinished_length(buffer_slice(held)));
    } else {
        fwrite(bytes.data, 1, bytes.length, stdout);
    }
    return fflush(stdout) == 0 ? 0 : -errno;
}

static void explain_failure(const char *name, struct response *response)
{
    const char *body = buffer_string(&response->held);
    AUTO_JSON json_t *problem = json_loads(body, 0, NULL);
    AUTO_FREE char *detail = indent("", json_text_at(problem, "detail", body));
    AUTO_FREE char *trace = indent("", json_text_at(problem, "trace", ""));
    if (!response->failure)
        note("kaon: %s", *detail ? detail : "the server refused the call");
    else
        note("kaon: %s failed with %d (%s):%s%s", name, response->status, response->failure,
             strchr(detail, '\n') ? "\n" : " ", detail);
    if (*trace)
        note("%s", trace);
}

static int conclude(const char *name, struct response *response, int result, struct error *err)
{
    if (response->from_platform) {
        explain_failure(name, response);
        return error_reported(err);
    }
    show_on_terminal(response, response->held.length);
    if (response->line_open)
        putchar('\n');

    /* The client counts every status but 2xx as a failure; a function may well redirect. */
    if (response->status >= 400)
        return error_say(err, -EIO, "%s answered %d", name, response->status);
    return response->status >= 300 && result == -EIO ? 0 : result;
}

static bool is_token(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isalnum((unsigned char)text.data[i]) && !strchr("!#$%&'*+-.^_`|~", text.data[i]))
            return false;
    return text.length > 0;
}

struct outgoing {
    char **headers; /* ends with NULL */
    bool typed;     /* one of them is Content-Type */
    struct buffer body;
    char *method, *name, *path;
};

static void outgoing_release(struct outgoing *outgoing)
{
    for (char **header = outgoing->headers; header && *header; header++)
        free(*header);
    free(outgoing->headers);
    buffer_release(&outgoing->body);
    free(outgoing->method);
    free(outgoing->name);
    free(outgoing->path);
}

static int read_headers(const struct arguments *arguments, struct outgoing *outgoing,
                        struct error *err)
{
    char **next = outgoing->headers = xcalloc(arguments->flag_count + 1, sizeof(char *));
    for (size_t i = 0; i < arguments->flag_count; i++) {
        if (!text_equal(arguments->flags[i].flag->name, "header"))
            continue;
        const char *line = arguments->flags[i].value;
        struct slice value = slice_of(line), name = slice_split(&value, ':');
        if (!strchr(line, ':') || !is_token(name) || strpbrk(line, "\r\n"))
            return usage_error(err, "-H needs 'Name: value' on one line, not \"%s\"", line);
        if (slice_equal_nocase(name, SLICE("authorization")))
            return usage_error(err, "the Authorization header carries the API's token: to send "
                                    "the function one, call it through a route");
        outgoing->typed |= slice_equal_nocase(name, SLICE("content-type"));
        /* "Name;" is how libcurl is told to send an empty value. */
        *next++ = slice_trim(value).length ? xstrdup(line) : xasprintf("%.*s;", SLICE_ARGS(name));
    }
    return 0;
}

/* word is NAME[@REVISION][/PATH][?QUERY]. What is escaped in it already stays so. */
static int read_target(const char *word, struct outgoing *outgoing, struct error *err)
{
    size_t length = strcspn(word, "/?");
    outgoing->name = xstrndup(word, length);
    if (name_check_target(outgoing->name, err) < 0)
        return WRONG_USAGE;

    struct buffer path = {0};
    buffer_append(&path, SLICE("/invoke"));
    for (const unsigned char *byte = (const unsigned char *)word + length; *byte; byte++)
        buffer_printf(&path, isgraph(*byte) && *byte != '#' ? "%c" : "%%%02X", *byte);
    outgoing->path = buffer_take(&path);
    return 0;
}

static int read_request(const struct arguments *arguments, struct outgoing *outgoing,
                        struct error *err)
{
    const char *data = arguments_value(arguments, "body", NULL);
    outgoing->method = xstrdup(arguments_value(arguments, "method", data ? "POST" : "GET"));
    if (!is_token(slice_of(outgoing->method)))
        return usage_error(err, "\"%s\" is not an HTTP method", outgoing->method);
    for (char *letter = outgoing->method; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);

    int r = read_target(arguments->words[0], outgoing, err);
    if (r == 0)
        r = read_headers(arguments, outgoing, err);
    if (r < 0 || !data)
        return r;
    if (data[0] == '@')
        return input_read(data + 1, LARGEST_BODY, &outgoing->body, err);
    buffer_append(&outgoing->body, slice_of(data));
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

static int call(const struct arguments *arguments, struct error *err)
{
    CLEANUP(outgoing_release) struct outgoing outgoing = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = read_request(arguments, &outgoing, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r < 0)
        return r;

    struct slice body = buffer_slice(&outgoing.body);
    AUTO_FREE char *path =
        reference_path(session_refer(session, KIND_FUNCTION, outgoing.name), outgoing.path);
    struct client_request request = {
        .method = outgoing.method,
        .path = path,
        .body = body,
        .content_type = body.length && !outgoing.typed ? guess_type(body) : NULL,
        .headers = (const char *const *)outgoing.headers,
        .timeout_ms = PATIENCE_MS,
        .on_head = on_head,
        .on_data = on_data,
    };
    struct response response = {
        .show_head = arguments_has(arguments, "include"),
        .to_terminal = isatty(STDOUT_FILENO),
    };
    r = session_call(session, &request, &response, NULL, err);
    r = conclude(outgoing.name, &response, r, err);
    buffer_release(&response.held);
    free(response.failure);
    return r;
}

static const struct flag call_flags[] = {
    {"body", "DATA|@FILE", "The request's body; @- reads standard input", .letter = 'd'},
    {"header", "'Name: value'", "Add a header", .letter = 'H', .repeats = true},
    {"method", "METHOD", "GET, or POST if there is a body", .letter = 'X'},
    {"include", .help = "Print the status and headers too", .letter = 'i'},
    {0},
};

const struct command call_command = {
    .name = "call",
    .operands = "NAME[@REVISION][/PATH][?QUERY]",
    .least_words = 1,
    .most_words = 1,
    .summary = "Call a function and print its answer",
    .details =
        "The function needs no route. A body is sent as JSON if it is a JSON object or array,\n"
        "and otherwise as text or bytes. Any status from 400 is a failure.",
    .example = "kaon call hello -d '{\"name\": \"Ada\"}'",
    .flags = {call_flags, session_flags},
    .run = call,
};
