#include "agent/drain.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include "base/clock.h"

enum { PATIENCE_MS = 1000, CUT_AFTER_MS = 500, FINISH_TIMEOUT_MS = 500, READ_SIZE = 4096 };

/* What one read can add: every byte a line, with a record's other fields. */
enum { HEADROOM = READ_SIZE * 32 };

enum { POLL_PIPES, POLL_LOG };

struct output {
    struct list_node node;
    int fd;
    struct journal_source source;
};

int drain_open(struct drain *drain, int log, struct error *err)
{
    *drain = (struct drain){.log = log, .pipes = epoll_create1(EPOLL_CLOEXEC)};
    if (drain->pipes < 0 || fcntl(log, F_SETFL, O_NONBLOCK) < 0)
        return error_set(err, -errno, "prepare for logs");
    return 0;
}

static int add_output(struct drain *drain, int64_t instance, const char *stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    AUTO_FREE struct output *output = xcalloc(1, sizeof *output);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = output};
    if (fcntl(ours, F_SETFL, O_NONBLOCK) < 0 ||
        epoll_ctl(drain->pipes, EPOLL_CTL_ADD, ours, &event) < 0)
        return -1;
    output->fd = take_fd(&ours);
    output->source = (struct journal_source){.instance = instance, .stream = stream};
    list_append(&drain->outputs, &take_ptr(&output)->node);
    return take_fd(&theirs);
}

int drain_add_instance(struct drain *drain, int64_t instance, int *ends, struct error *err)
{
    AUTO_CLOSE int out = add_output(drain, instance, "stdout");
    AUTO_CLOSE int errors = out < 0 ? -1 : add_output(drain, instance, "stderr");
    if (errors < 0)
        return error_set(err, -errno, "make an output pipe");
    ends[0] = take_fd(&out);
    ends[1] = take_fd(&errors);
    return 0;
}

static bool should_hold_back(const struct drain *drain, int64_t now)
{
    return drain->journal.records.length > JOURNAL_CAPACITY - HEADROOM &&
           now < drain->progress_at + PATIENCE_MS;
}

int drain_prepare(const struct drain *drain, struct pollfd *polls)
{
    int64_t now = clock_now_ms();
    bool holding_back = should_hold_back(drain, now);
    bool has_records = drain->journal.records.length > 0;
    polls[POLL_PIPES] = (struct pollfd){.fd = holding_back ? -1 : drain->pipes, .events = POLLIN};
    polls[POLL_LOG] = (struct pollfd){.fd = has_records ? drain->log : -1, .events = POLLOUT};

    if (holding_back)
        return (int)(drain->progress_at + PATIENCE_MS - now);
    return drain->cut_at ? (int)MAX(drain->cut_at - now, 0) : -1;
}

static void close_output(struct drain *drain, struct output *output)
{
    journal_cut(&drain->journal, &output->source);
    list_remove(&output->node);
    close(output->fd);
    buffer_release(&output->source.line);
    free(output);
}

/* False if no pipe had anything. epoll takes the ready ones in turn. */
static bool read_one(struct drain *drain)
{
    struct epoll_event event;
    if (epoll_wait(drain->pipes, &event, 1, 0) != 1)
        return false;

    struct output *output = event.data.ptr;
    char bytes[READ_SIZE];
    ssize_t got = read(output->fd, bytes, sizeof bytes);
    if (got > 0) {
        journal_feed(&drain->journal, &output->source, (struct slice){bytes, (size_t)got});
        if (output->source.line.length && !drain->cut_at)
            drain->cut_at = clock_now_ms() + CUT_AFTER_MS;
    } else if (got == 0 || errno != EAGAIN) {
        close_output(drain, output);
    }
    return true;
}

static void cut_old_lines(struct drain *drain, int64_t age)
{
    drain->cut_at = 0;
    LIST_FOR_EACH(output, &drain->outputs, struct output, node) {
        if (drain->journal.now - output->source.line_time >= age)
            journal_cut(&drain->journal, &output->source);
        if (output->source.line.length)
            drain->cut_at = clock_now_ms() + CUT_AFTER_MS / 5;
    }
}

static void write_records(struct drain *drain)
{
    struct buffer *records = &drain->journal.records;
    if (records->length == 0)
        return;
    ssize_t written = write(drain->log, records->data, records->length);
    if (written < 0 && errno == EPIPE)
        records->length = 0;
    if (written <= 0)
        return;

    buffer_consume(records, (size_t)written);
    drain->progress_at = clock_now_ms();
    journal_report_drops(&drain->journal);
    if (records->length == 0 && records->capacity > READ_SIZE)
        buffer_release(records);
}

void drain_step(struct drain *drain, const struct pollfd *polls)
{
    int64_t now = clock_now_ms();
    drain->journal.now = clock_wall_ms();
    if (drain->journal.records.length == 0)
        drain->progress_at = now;

    if (polls[POLL_PIPES].revents)
        read_one(drain);
    else if (drain->cut_at && now >= drain->cut_at && !should_hold_back(drain, now))
        cut_old_lines(drain, CUT_AFTER_MS);
    write_records(drain);
}

void drain_finish(struct drain *drain)
{
    drain->journal.now = clock_wall_ms();
    for (int64_t deadline = clock_now_ms() + FINISH_TIMEOUT_MS; clock_now_ms() < deadline;) {
        bool has_room = drain->journal.records.length <= JOURNAL_CAPACITY - HEADROOM;
        if (has_room && read_one(drain))
            continue;
        if (has_room)
            cut_old_lines(drain, INT64_MIN);
        if (drain->journal.records.length == 0)
            return;
        poll(&(struct pollfd){.fd = drain->log, .events = POLLOUT}, 1, FINISH_TIMEOUT_MS / 10);
        write_records(drain);
    }
}
