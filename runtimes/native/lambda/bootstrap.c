#include "native/lambda/bootstrap.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "native/control.h"
#include "native/lambda/results.h"
#include "native/output.h"
#include "native/tail.h"

#define API_VARIABLE "AWS_LAMBDA_RUNTIME_API="

enum { OUT, ERRORS, OUTPUT_COUNT, EXIT = OUTPUT_COUNT, AGENT, OTHER, API };

struct bootstrap *bootstrap_new(const struct command *command)
{
    struct bootstrap *bootstrap = xmalloc(sizeof *bootstrap);
    *bootstrap = (struct bootstrap){
        .command = command,
        .pidfd = -1,
        .outputs = {-1, -1},
        .api.listener = -1,
    };
    return bootstrap;
}

static void pass_on_output(struct bootstrap *bootstrap, int which)
{
    char space[64 * KIB]; /* as much as a pipe holds */
    int *fd = &bootstrap->outputs[which];
    ssize_t got = *fd < 0 ? 0 : read(*fd, space, sizeof space);
    if (got == 0)
        close_fd(fd);
    struct slice text = {space, (size_t)MAX(got, 0)};
    const char *id = bootstrap->request_id;
    output_write(STDOUT_FILENO + which, *id ? id : NULL, text);
    if (which == ERRORS)
        tail_append(&bootstrap->last_errors, text);
}

/* Ends all that it started too. Until it is reaped, its group's number can be nobody else's. */
static void stop(struct bootstrap *bootstrap)
{
    if (bootstrap->pid) {
        kill(-bootstrap->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(bootstrap->pid, &bootstrap->ending, 0));
    }
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        pass_on_output(bootstrap, i);
        close_fd(&bootstrap->outputs[i]);
    }
    bootstrap->pid = 0;
    bootstrap->request_id[0] = '\0';
    close_fd(&bootstrap->pidfd);
}

/* Ours, with entry in the place of any other of its name. The caller frees the list only. */
static char **variables_with(char *entry)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **all = xcalloc(count + 2, sizeof *all), **end = all;
    for (size_t i = 0; i < count; i++)
        if (!slice_starts_with(slice_of(environ[i]), SLICE(API_VARIABLE)))
            *end++ = environ[i];
    *end = entry;
    return all;
}

static int open_output(int *ret_ours, int *ret_theirs, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -errno, "make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *ret_ours = ends[0];
    *ret_theirs = ends[1];
    return 0;
}

static int start(struct bootstrap *bootstrap, struct error *err)
{
    AUTO_FREE char *address = NULL;
    AUTO_CLOSE int out = -1;
    AUTO_CLOSE int errors = -1;
    bootstrap->last_errors.length = 0;
    api_close(&bootstrap->api);
    int r = api_open(&bootstrap->api, &address, err);
    if (r == 0)
        r = open_output(&bootstrap->outputs[OUT], &out, err);
    if (r == 0)
        r = open_output(&bootstrap->outputs[ERRORS], &errors, err);
    if (r < 0)
        return r;

    AUTO_FREE char *entry = xasprintf(API_VARIABLE "%s", address);
    AUTO_FREE char **variables = variables_with(entry);
    char **argv = bootstrap->command->argv;
    int fds[] = {-1, out, errors};
    r = process_spawn(&(struct process_spec){argv[0], argv, variables, fds, ARRAY_LEN(fds)},
                      &bootstrap->pid, err);
    if (r == 0 && (bootstrap->pidfd = process_open(bootstrap->pid)) < 0)
        return error_set(err, -errno, "watch %s", argv[0]);
    return r;
}

/* Waits for anything to happen, and attends to it. Whether the descriptor other is readable. */
static bool step(struct bootstrap *bootstrap, int other, int64_t deadline)
{
    struct pollfd polls[API + API_POLL_COUNT] = {
        [OUT] = {.fd = bootstrap->outputs[OUT], .events = POLLIN},
        [ERRORS] = {.fd = bootstrap->outputs[ERRORS], .events = POLLIN},
        [EXIT] = {.fd = bootstrap->pidfd, .events = POLLIN},
        [AGENT] = {.fd = CONTROL_FD},
        [OTHER] = {.fd = other, .events = POLLIN},
    };
    api_fill_polls(&bootstrap->api, polls + API);
    int64_t left_ms = deadline ? CLAMP(deadline - clock_wall_ms(), 0, INT_MAX) : -1;
    int ready = poll(polls, ARRAY_LEN(polls), (int)left_ms);
    if (ready <= 0)
        return false;
    if (polls[AGENT].revents) {
        stop(bootstrap);
        _exit(0);
    }

    /* Output comes first, while it is known which invocation it belongs to. */
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (polls[i].revents)
            pass_on_output(bootstrap, i);
    api_attend(&bootstrap->api, polls + API);
    if (api_is_asked(&bootstrap->api))
        bootstrap->request_id[0] = '\0';

    /* Its last words may still be on their way. */
    bool has_spoken = false;
    for (size_t i = API; i < ARRAY_LEN(polls); i++)
        has_spoken |= polls[i].revents != 0;
    if (polls[EXIT].revents && !has_spoken)
        stop(bootstrap);
    return polls[OTHER].revents;
}

void bootstrap_rest_until_readable(struct bootstrap *bootstrap, const struct wire *wire)
{
    while (bootstrap->pid && !wire->unread.length && !step(bootstrap, wire->fd, 0))
        continue;
}

static int blame_ending(const struct bootstrap *bootstrap, const char *when, struct error *err)
{
    return error_say(err, -ECHILD, "%s %s %s%s", bootstrap->command->name,
                     process_describe_ending(bootstrap->ending).text, when,
                     command_hint_at_memory(bootstrap->ending));
}

static int blame_start(struct bootstrap *bootstrap, struct error *err)
{
    const struct api_outcome *outcome = &bootstrap->api.outcome;
    const char *name = bootstrap->command->name;
    if (outcome->kind != API_PENDING) {
        AUTO_FREE char *report = results_describe_error(buffer_slice(&outcome->body));
        struct slice stack = slice_of(report);
        struct slice summary = slice_split(&stack, '\n');
        tail_append(&bootstrap->last_errors, stack);
        return error_say(err, -ECHILD, "%s failed to initialize: %.*s", name, SLICE_ARGS(summary));
    }
    if (!bootstrap->pid)
        return blame_ending(bootstrap, "before it asked for an invocation", err);
    return error_say(err, -ETIMEDOUT,
                     "%s did not ask for an invocation within its loadTimeout. It must GET "
                     "http://$AWS_LAMBDA_RUNTIME_API/2018-06-01/runtime/invocation/next",
                     name);
}

/* Whether it asks, and does not end, fail or take too long. */
static bool comes_to_ask(struct bootstrap *bootstrap, int64_t deadline)
{
    while (bootstrap->pid && bootstrap->api.outcome.kind == API_PENDING) {
        if (api_is_asked(&bootstrap->api))
            return true;
        if (deadline && clock_wall_ms() >= deadline)
            break;
        step(bootstrap, -1, deadline);
    }
    return false;
}

int bootstrap_await_asking(struct bootstrap *bootstrap, int64_t deadline, struct error *err)
{
    if (comes_to_ask(bootstrap, deadline))
        return 0;
    stop(bootstrap);
    int r = start(bootstrap, err);
    if (r == 0 && comes_to_ask(bootstrap, deadline))
        return 0;
    if (r == 0)
        r = blame_start(bootstrap, err);
    stop(bootstrap);
    return r;
}

static int hand_over(struct bootstrap *bootstrap, const struct api_invocation *invocation,
                     struct error *err)
{
    enum { MOST_TRIES = 3 }; /* It can end, or give up waiting, at the very moment. */
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        int r = bootstrap_await_asking(bootstrap, 0, err);
        if (r < 0 || api_hand_over(&bootstrap->api, invocation))
            return r;
    }
    return error_say(err, -EPIPE, "%s asks for the invocation, but leaves before it has read it",
                     bootstrap->command->name);
}

int bootstrap_invoke(struct bootstrap *bootstrap, const struct api_invocation *invocation,
                     struct api_outcome *ret, struct error *err)
{
    struct api *api = &bootstrap->api;
    const char *name = bootstrap->command->name;
    int r = hand_over(bootstrap, invocation, err);
    if (r < 0)
        return r;
    bootstrap->last_errors.length = 0;
    text_copy(bootstrap->request_id, sizeof bootstrap->request_id, invocation->id);
    while (bootstrap->pid && api->awaited_id && !api_is_asked(api))
        step(bootstrap, -1, 0);

    struct api_outcome outcome = api->outcome;
    api->outcome = (struct api_outcome){0};
    api->awaited_id = NULL;
    if (outcome.kind == API_TOO_LARGE)
        return error_say(err, -EFBIG, "%s posted more than the limit of %d MiB", name,
                         (int)(API_LARGEST_POST / MIB));
    if (outcome.kind == API_PENDING && !bootstrap->pid)
        return blame_ending(bootstrap, "during the invocation", err);
    if (outcome.kind == API_PENDING)
        return error_say(err, -EPROTO,
                         "%s asked for the next invocation without answering this one", name);
    *ret = outcome;
    return 0;
}
