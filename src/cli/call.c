#include <ctype.h>

#include "base/text.h"
#include "cli/absence.h"
#include "cli/answer.h"
#include "cli/payload.h"
#include "http/message.h"

struct outgoing {
    struct payload payload;
    char *method, *name, *path;
};

static void outgoing_release(struct outgoing *outgoing)
{
    payload_release(&outgoing->payload);
    free(outgoing->method);
    free(outgoing->name);
    free(outgoing->path);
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

static int read_method(const struct arguments *arguments, struct outgoing *outgoing,
                       struct error *err)
{
    const char *usual = arguments_has(arguments, "body") ? "POST" : "GET";
    outgoing->method = xstrdup(arguments_value(arguments, "method", usual));
    if (!http_is_token(slice_of(outgoing->method)))
        return usage_error(err, "\"%s\" is not an HTTP method", outgoing->method);
    for (char *letter = outgoing->method; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return 0;
}

static int check_mode(const struct arguments *arguments, const char *method, struct error *err)
{
    bool async = arguments_has(arguments, "async");
    if (async && arguments_has(arguments, "include"))
        return usage_error(err, "--async prints no answer: give -i to \"kaon result\"");
    if (async && text_equal(method, "HEAD"))
        return usage_error(err,
                           "--async cannot be used with HEAD, whose reply has no room for an id");
    for (const struct flag *flag = queueing_flags; flag->name && !async; flag++)
        if (arguments_has(arguments, flag->name))
            return usage_error(err, "--%s needs --async", flag->name);
    return 0;
}

static int call_now(struct session *session, const struct arguments *arguments,
                    const struct outgoing *outgoing, const char *path, struct error *err)
{
    struct client_request request = payload_request(&outgoing->payload, outgoing->method, path);
    request.timeout_ms = ANSWER_PATIENCE_MS;
    request.on_head = answer_on_head;
    request.on_data = answer_on_data;

    AUTO_ANSWER struct answer answer = answer_start(arguments);
    int r = session_call(session, &request, &answer, NULL, err);
    if (text_equal(answer.failure, "not-found") && !strchr(outgoing->name, '@'))
        return error_say(err, -ENOENT, "there is no function \"%s\" in namespace %s",
                         outgoing->name, session->namespace);
    return answer_conclude(&answer, outgoing->name, r, err);
}

static int call(const struct arguments *arguments, struct error *err)
{
    CLEANUP(outgoing_release) struct outgoing outgoing = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = read_method(arguments, &outgoing, err);
    if (r == 0)
        r = check_mode(arguments, outgoing.method, err);
    if (r == 0)
        r = read_target(arguments->words[0], &outgoing, err);
    if (r == 0)
        r = payload_read(arguments, &outgoing.payload, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    struct reference function = session_refer(session, KIND_FUNCTION, outgoing.name);
    AUTO_FREE char *path = reference_path(function, outgoing.path);
    if (arguments_has(arguments, "async")) {
        payload_add_header(&outgoing.payload, "Prefer: respond-async");
        r = payload_enqueue(session, &outgoing.payload, outgoing.method, path, NULL, err);
    } else {
        r = call_now(session, arguments, &outgoing, path, err);
    }
    return strchr(outgoing.name, '@') ? r : absence_explain(session, function, r, err);
}

static const struct flag call_flags[] = {
    {"method", "METHOD", "GET, or POST if there is a body", .letter = 'X'},
    {"async", .help = "Queue the call, and print an id for \"kaon result\""},
    {0},
};

const struct command call_command = {
    .name = "call",
    .operands = "FUNCTION[@REVISION][/PATH][?QUERY]",
    .least_words = 1,
    .most_words = 1,
    .summary = "Call a function and print its answer",
    .details =
        "The function needs no route. A body is sent as JSON if it is a JSON object or array,\n"
        "and otherwise as text or bytes. Any status from 400 is a failure.\n"
        "--key, --delay and --idempotency-key go with --async.",
    .example = "kaon call hello -d '{\"name\": \"Ada\"}'",
    .flags = {payload_flags, answer_flags, call_flags, queueing_flags, session_flags},
    .run = call,
};
