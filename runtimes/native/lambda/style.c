#include "native/lambda/style.h"

#include <malloc.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/text.h"
#include "native/control.h"
#include "native/lambda/bootstrap.h"
#include "native/lambda/events.h"
#include "native/lambda/identity.h"
#include "native/lambda/results.h"
#include "native/script.h"
#include "native/slots.h"

enum {
    STACK_SIZE = 256 * KIB,
    /* Our reason for giving up has to arrive before the executor's own timeout does. */
    REPORT_MARGIN_MS = 500,
};

struct function {
    struct command command;
    struct kaon_context context;
    struct identity identity;

    pthread_mutex_t lock;
    struct bootstrap *spares; /* those whose connection has closed */
};

static struct bootstrap *take_bootstrap(struct function *function)
{
    pthread_mutex_lock(&function->lock);
    struct bootstrap *spare = function->spares;
    if (spare)
        function->spares = spare->next_spare;
    pthread_mutex_unlock(&function->lock);
    return spare ?: bootstrap_new(&function->command);
}

static void keep_bootstrap(struct function *function, struct bootstrap *bootstrap)
{
    pthread_mutex_lock(&function->lock);
    bootstrap->next_spare = function->spares;
    function->spares = bootstrap;
    pthread_mutex_unlock(&function->lock);
}

static bool pass_on(const struct api_outcome *outcome, bool is_direct, struct reply *reply)
{
    struct error err;
    if (outcome->kind == API_FAILED) {
        AUTO_FREE char *failure = results_describe_error(buffer_slice(&outcome->body));
        return reply_fail(reply, failure);
    }
    if (results_make_reply(outcome, is_direct, reply, &err) < 0)
        return reply_fail(reply, err.message);
    return reply_finish(reply);
}

/* Whether the connection can carry another call. */
static bool answer(const struct function *function, struct bootstrap *bootstrap, struct wire *wire)
{
    CLEANUP(reply_release) struct reply reply = {.wire = wire};
    AUTO_ARENA struct arena arena = {0};
    struct kaon_context context = function->context;
    struct kaon_event event;
    event_read(wire, &arena, &event, &context);

    AUTO_BUFFER struct buffer payload = {0};
    if (wire_read_body(wire, GIB, &payload) < 0)
        return false;
    bool is_direct = events_is_direct(&event, &context);
    if (is_direct)
        events_make_direct(&event, &context, &function->identity, &payload);
    else
        events_make_gateway(&event, &context, &arena, &payload);

    struct api_invocation invocation = {
        .id = context.request_id,
        .deadline = context.deadline,
        .arn = function->identity.arn,
        .trace_id = events_trace_id(&event, &context, &arena),
        .payload = buffer_slice(&payload),
    };
    CLEANUP(api_outcome_release) struct api_outcome outcome = {0};
    struct error err;
    if (bootstrap_invoke(bootstrap, &invocation, &outcome, &err) < 0)
        return reply_fail_with_trace(&reply, err.message, buffer_slice(&bootstrap->last_errors));
    buffer_release(&payload);
    return pass_on(&outcome, is_direct, &reply);
}

static void attend(struct wire *wire, void *function)
{
    struct bootstrap *bootstrap = take_bootstrap(function);
    do
        bootstrap_rest_until_readable(bootstrap, wire);
    while (wire_read_request(wire) && answer(function, bootstrap, wire));
    keep_bootstrap(function, bootstrap);
}

/* A package for the retired go1.x runtime has no bootstrap: its handler names the program. */
static char *find_program(const char *handler)
{
    if (command_is_file("bootstrap"))
        return xstrdup("bootstrap");
    if (command_is_file(handler))
        return xstrdup(handler);
    return command_find_entry((const char *const[]){"bootstrap", NULL});
}

/* On Amazon Linux sh is bash, and scripts count on that. */
static struct command command_of_program(const char *program)
{
    json_t *words = json_array();
    struct error err;
    if (script_append_command(program, words, &err) < 0)
        control_fail("%s", err.message);
    AUTO_FREE char *bash = script_find_program("bash");
    const char *runner = json_string_value(json_array_get(words, 0));
    if (bash && json_array_size(words) > 1 && text_equal(basename(runner), "sh"))
        json_array_set_new(words, 0, json_string_nocheck(bash));
    return command_of_words(basename(program), words);
}

static void initialize(struct function *function, const json_t *load)
{
    int64_t timeout_ms = json_int_at(load, "loadTimeout", MINUTE_MS);
    int64_t margin_ms = MIN(timeout_ms / 4, (int64_t)REPORT_MARGIN_MS);
    struct bootstrap *first = bootstrap_new(&function->command);
    struct error err;
    if (bootstrap_await_asking(first, clock_wall_ms() + timeout_ms - margin_ms, &err) < 0)
        control_fail("%s\n%s", err.message, buffer_string(&first->last_errors));
    keep_bootstrap(function, first);
}

void lambda_serve(const json_t *load, const char *program)
{
    mallopt(M_ARENA_MAX, 1); /* Our threads' memory comes out of the program's. */
    char *found = program ? NULL : find_program(json_text_at(load, "handler", ""));
    struct function function = {
        .command = command_of_program(program ?: found),
        .context = event_describe_function(load),
        .identity = identity_set_variables(load),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    free(found);
    initialize(&function, load);
    control_say_loaded(NULL);
    slots_serve(&(struct slots){
        .listener = LISTENER_FD,
        .control = CONTROL_FD,
        .stack_size = json_int_at(load, "concurrency", 1) > 1 ? STACK_SIZE : 0,
        .attend = attend,
        .arg = &function,
    });
}
