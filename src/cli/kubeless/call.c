/* `kubeless function call` and `logs`. */
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/answer.h"
#include "cli/kubeless/commands.h"
#include "cli/log_reader.h"
#include "compat/kubeless/kubeless.h"

enum { ID_BYTES = 8 };

/* Opens a session, and gives the name that the function has here. The caller frees both. */
static int open_function(const struct arguments *arguments, struct session **ret_session,
                         char **ret_name, struct error *err)
{
    const char *name = arguments->words[0];
    int r = foreign_session_open(arguments, ret_session, err);
    if (r < 0)
        return r;
    AUTO_JSON json_t *entry = NULL;
    if (name_check(name, err) < 0)
        r = imports_get(*ret_session, (struct foreign_reference){KUBELESS, "Function", name},
                        &entry, err);
    if (r == 0)
        *ret_name = xstrdup(json_text_at(resource_native(entry), "metadata.name", name));
    return r;
}

static void describe_event(const char *data, struct payload *payload)
{
    AUTO_FREE char *id = random_hex(ID_BYTES);
    struct timestamp now = timestamp_of(clock_wall_ms());
    payload_add_header(payload, "event-id: %s", id);
    payload_add_header(payload, "event-time: %.*sZ", (int)strcspn(now.text, "."), now.text);
    payload_add_header(payload, "event-namespace: cli.kubeless.io");
    if (!*data)
        return;

    AUTO_JSON json_t *value = json_loads(data, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    const char *type = json_is_object(value) ? KUBELESS_OBJECT_TYPE : KUBELESS_OTHER_TYPE;
    payload_add_header(payload, "Content-Type: %s", type);
    payload_add_header(payload, "event-type: %s", type);
    payload->typed = true;
    buffer_append(&payload->body, slice_of(data));
}

static int call(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *name = NULL;
    int r = open_function(arguments, &session, &name, err);
    if (r < 0)
        return r;

    const char *data = arguments_value(arguments, "data", "");
    AUTO_PAYLOAD struct payload payload = {0};
    describe_event(data, &payload);
    AUTO_FREE char *path = reference_path(session_refer(session, KIND_FUNCTION, name), "/invoke");
    struct client_request request = payload_request(&payload, *data ? "POST" : "GET", path);
    request.timeout_ms = ANSWER_PATIENCE_MS;
    request.on_head = answer_on_head;
    request.on_data = answer_on_data;

    AUTO_ANSWER struct answer answer = answer_start(arguments);
    r = session_call(session, &request, &answer, NULL, err);
    r = answer_conclude(&answer, name, r, err);
    if (answer.status && !answer.from_platform && !answer.to_terminal)
        putchar('\n');
    if (answer.status == 408 || text_equal(answer.failure, "timeout"))
        return error_say(err, -ETIMEDOUT, "Request timeout exceeded");
    return r;
}

const struct foreign_command kubeless_call_command = {
    .name = "call",
    .summary = "Call a function and print its answer",
    ONE_NAME,
    .flags = {(const struct foreign_flag[]){
        {{"data", "DATA", "POST this; otherwise the call is a GET", .letter = 'd'}},
        {{0}},
    }},
    .run = call,
};

/* Bare, as a pod's log is. */
static void show_line(const json_t *line, void *arg)
{
    (void)arg;
    AUTO_FREE char *text = log_build_text(line);
    print("%s", text);
}

static int show_logs(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *name = NULL;
    int r = open_function(arguments, &session, &name, err);
    if (r < 0)
        return r;
    struct log_query query = {
        .function = session_refer(session, KIND_FUNCTION, name),
        .follow = arguments_switch(arguments, "follow"),
        .show = show_line,
    };
    AUTO_LOG_READER struct log_reader *reader = log_reader_start(session, &query);
    return log_reader_wait(reader, err);
}

const struct foreign_command kubeless_logs_command = {
    .name = "logs",
    .summary = "Print what a function has written",
    ONE_NAME,
    .flags = {(const struct foreign_flag[]){
        {{"follow", .help = "Go on printing new lines", .letter = 'f'}},
        {{0}},
    }},
    .run = show_logs,
};
