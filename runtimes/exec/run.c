#include "exec/run.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "native/output.h"
#include "native/tail.h"

enum {
    READ_SIZE = 64 * KIB,
    /* Output is held back this far, so that a program that fails soon still gives a proper 500. */
    HELD_BYTES = MIB,
    HELD_MS = 100,
    HELD_BARE_BYTES = 32 * MIB,
    /* How long the program's children may be silent after it has exited, and keep its pipes. */
    STRAGGLER_MS = 100,
};

/* What a run waits for. The pipes are the program's descriptors 1, 2 and 3. */
enum { BODY, LOG, HEADERS, PIPE_COUNT, EXIT = PIPE_COUNT, CALLER, POLL_COUNT };

struct run {
    const struct run_spec *spec;
    struct reply *reply;
    pid_t pid;
    struct pollfd polls[POLL_COUNT]; /* each fd turns -1 when it has no more to tell */
    struct buffer header_lines, log_tail;
    int64_t held_until_ms; /* 0 before the first output */
    bool is_log_line_open;
    bool is_unwanted; /* nobody reads any more of the reply */
    bool has_failed;
    struct error failure;
};

static int spawn(struct run *run, struct error *err)
{
    int fds[1 + PIPE_COUNT] = {run->spec->input, -1, -1, -1};
    int r = 0;
    for (int i = 0; r == 0 && i < PIPE_COUNT; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0) {
            r = error_set(err, -errno, "make a pipe");
        } else {
            fcntl(ends[0], F_SETFL, O_NONBLOCK);
            run->polls[i].fd = ends[0];
            fds[1 + i] = ends[1];
        }
    }
    char **argv = run->spec->command->argv;
    size_t fd_count = run->spec->is_bare ? 1 + HEADERS : ARRAY_LEN(fds);
    struct process_spec process = {argv[0], argv, run->spec->env, fds, fd_count};
    if (r == 0)
        r = process_spawn(&process, &run->pid, err);
    for (int i = 0; i < PIPE_COUNT; i++)
        close_fd(&fds[1 + i]);
    if (r == 0 && (run->polls[EXIT].fd = process_open(run->pid)) < 0)
        return error_set(err, -errno, "watch %s", argv[0]);
    return r;
}

/* Appends what a pipe has now, up to READ_SIZE, and returns that. */
static struct slice read_pipe(struct run *run, int which, struct buffer *out)
{
    int *fd = &run->polls[which].fd;
    char *space = buffer_reserve(out, READ_SIZE);
    ssize_t got = *fd < 0 ? 0 : read(*fd, space, READ_SIZE);
    if (got == 0)
        close_fd(fd);
    struct slice fresh = {space, (size_t)MAX(got, 0)};
    out->length += fresh.length;
    return fresh;
}

static int apply_header(struct reply *reply, struct slice line, struct error *err)
{
    if (line.length && line.data[line.length - 1] == '\r')
        line.length--;
    if (line.length == 0)
        return 0;
    if (!memchr(line.data, ':', line.length))
        return error_say(err, -EINVAL, "\"%.*s\" is not \"Name: value\"", SLICE_ARGS(line));
    struct slice name = slice_split(&line, ':');
    struct slice value = slice_trim(line);
    if (!slice_equal_nocase(name, SLICE("status")))
        return reply_add_header(reply, name, value, err);

    int64_t status;
    struct slice digits = slice_split(&value, ' ');
    if (text_parse_number(digits, &status) < 0)
        return error_say(err, -EINVAL, "the status \"%.*s\" is not a number", SLICE_ARGS(digits));
    return reply_set_status(reply, status, err);
}

/* An unfinished line waits for its end, unless the head is about to go. */
static void read_headers(struct run *run, bool is_last_chance)
{
    struct buffer *lines = &run->header_lines;
    read_pipe(run, HEADERS, lines);
    struct slice rest = buffer_slice(lines);
    is_last_chance |= rest.length > HTTP_MAX_HEAD_SIZE;
    while (!run->has_failed && rest.length &&
           (is_last_chance || memchr(rest.data, '\n', rest.length))) {
        int r = apply_header(run->reply, slice_split(&rest, '\n'), &run->failure);
        run->has_failed = r < 0;
        if (run->has_failed)
            error_wrap(&run->failure, r, "descriptor 3");
    }
    buffer_consume(lines, lines->length - rest.length);
}

static void read_log(struct run *run)
{
    AUTO_BUFFER struct buffer space = {0};
    struct slice text = read_pipe(run, LOG, &space);
    output_write(STDERR_FILENO, run->spec->request_id, text);
    tail_append(&run->log_tail, text);
    if (text.length)
        run->is_log_line_open = text.data[text.length - 1] != '\n';
}

/* Text is UTF-8, whose last character may be yet to come. */
static const char *guess_type(struct slice body, bool is_whole)
{
    for (size_t cut = 0; cut <= (is_whole ? 0 : 3) && cut < body.length; cut++) {
        if (text_is_utf8((struct slice){body.data, body.length - cut}))
            return REPLY_TEXT;
        if ((unsigned char)body.data[body.length - cut - 1] < 0x80)
            break;
    }
    return body.length ? REPLY_BYTES : NULL;
}

static void settle_head(struct run *run, bool is_whole)
{
    read_headers(run, true);
    if (run->reply->is_streaming)
        return;
    struct slice body = buffer_slice(&run->reply->body);
    const char *known = run->spec->recognize ? run->spec->recognize(body) : NULL;
    run->reply->default_type = known ?: guess_type(body, is_whole);
}

/* -1 while there is nothing to send early. Once output has ended only the exit is missing. */
static int64_t ms_until_flush(const struct run *run)
{
    const struct reply *reply = run->reply;
    if (reply->body.length == 0)
        return -1;
    bool is_bare = run->spec->is_bare;
    if (reply->is_streaming || reply->body.length >= (is_bare ? HELD_BARE_BYTES : HELD_BYTES))
        return 0;
    if (is_bare || run->polls[BODY].fd < 0 || run->polls[EXIT].fd < 0)
        return -1;
    return MAX(run->held_until_ms - clock_now_ms(), 0);
}

static void flush(struct run *run)
{
    if (!run->reply->is_streaming)
        settle_head(run, false);
    /* A 204 or 304 drops its body and never streams: the program still decides how it ends. */
    if (!run->has_failed && !reply_flush(run->reply))
        run->is_unwanted = run->reply->is_streaming;
}

/* False if stragglers have been silent for too long. */
static bool step(struct run *run)
{
    bool has_exited = run->polls[EXIT].fd < 0;
    int ready = poll(run->polls, POLL_COUNT, has_exited ? STRAGGLER_MS : (int)ms_until_flush(run));
    if (ready < 0)
        return true;

    if (run->polls[HEADERS].revents)
        read_headers(run, false);
    if (run->polls[LOG].revents)
        read_log(run);
    if (run->polls[BODY].revents && read_pipe(run, BODY, &run->reply->body).length)
        run->held_until_ms = run->held_until_ms ?: clock_now_ms() + HELD_MS;
    if (run->polls[EXIT].revents)
        close_fd(&run->polls[EXIT].fd);
    if (run->polls[CALLER].revents)
        run->is_unwanted = run->reply->is_cut = true;
    else if (ms_until_flush(run) == 0)
        flush(run);
    return ready > 0 || !has_exited;
}

static bool is_over(const struct run *run)
{
    bool has_ended = run->polls[EXIT].fd < 0 && run->polls[BODY].fd < 0 && run->polls[LOG].fd < 0;
    return has_ended || run->has_failed || run->is_unwanted;
}

/* Returns its status. Until it is reaped, its group's number can be nobody else's. */
static int end_program(struct run *run)
{
    int status = 0;
    if (run->pid > 0) {
        kill(-run->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(run->pid, &status, 0));
    }
    if (run->is_log_line_open)
        output_write(STDERR_FILENO, run->spec->request_id, SLICE("\n"));
    return status;
}

static bool conclude(struct run *run, int status)
{
    if (run->is_unwanted)
        return reply_finish(run->reply);
    if (!run->has_failed && status != 0) {
        run->has_failed = true;
        error_say(&run->failure, -ECHILD, "%s %s%s", run->spec->command->name,
                  process_describe_ending(status).text, command_hint_at_memory(status));
    }
    settle_head(run, true);
    if (run->has_failed)
        return reply_fail_with_trace(run->reply, run->failure.message,
                                     buffer_slice(&run->log_tail));
    return reply_finish(run->reply);
}

bool run_program(const struct run_spec *spec, struct reply *reply)
{
    struct run run = {.spec = spec, .reply = reply};
    for (int i = 0; i < CALLER; i++)
        run.polls[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    run.polls[CALLER] = (struct pollfd){.fd = reply->wire->fd, .events = POLLRDHUP};

    reply->status = spec->is_bare ? 200 : 0;
    run.has_failed = spawn(&run, &run.failure) < 0;
    while (!is_over(&run) && step(&run))
        continue;
    bool goes_on = conclude(&run, end_program(&run));

    for (int i = 0; i < CALLER; i++)
        close_fd(&run.polls[i].fd);
    buffer_release(&run.header_lines);
    buffer_release(&run.log_tail);
    return goes_on;
}
