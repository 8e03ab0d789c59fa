#include "controller/logs.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/work.h"
#include "base/worker.h"
#include "controller/layout.h"
#include "controller/log_files.h"
#include "controller/lookup.h"
#include "controller/reply.h"

struct logs {
    struct controller *controller;
    struct log_limits limits;
    struct worker *worker;
    struct list readers;
    bool failing; /* the last write did; only the first of a run is reported */
};

/* A member of each kind of job below. */
struct job {
    struct worker_job work;
    void (*run)(struct job *job, struct log_files *files);
};

/* Deletes the logs of uid or, without one, of all but kept. */
struct removal {
    struct job job;
    char *uid;
    struct map kept;
};

/* One request's lines, split into an addition for each function. */
struct delivery {
    struct reply reply;
    struct logs *logs;
    struct buffer body;
    struct map additions; /* by log */
    size_t malformed, unfinished;
    bool is_partly_taken;
    int code; /* of the store, if it could not be asked */
    struct error error;
};

struct addition {
    struct job job;
    struct delivery *delivery;
    char *uid, *log;
    struct buffer lines;
    int result;
    struct error error;
};

struct reader {
    struct reply reply;
    struct logs *logs;
    struct list_node node;
    char *namespace, *name;
    char *uid; /* NULL until the function has been found */
    bool follow;
    bool behind;  /* there may be lines that it has not read */
    bool removed; /* its function has gone */

    /* The worker's, during a fetch. */
    struct job job;
    struct log_filter filter;
    int64_t tail;   /* -1 for everything */
    int64_t after;  /* the position to resume from, or 0 */
    int64_t offset; /* -1 until placed */
    int64_t end;    /* of the log: when the reader came, or lately if it follows */
    struct buffer lines;
};

static char *log_name(const char *uid, bool of_builds)
{
    return xasprintf("%s%s", uid, of_builds ? LOG_OF_BUILDS : "");
}

static void run_jobs(struct worker *worker, struct list *batch, void *files)
{
    LIST_FOR_EACH(job, batch, struct job, work.node) {
        job->run(job, files);
        worker_finish(worker, &job->work);
    }
}

static void run_load(struct job *job, struct log_files *files)
{
    (void)job;
    log_files_load(files);
}

static void on_loaded(struct worker_job *work)
{
    free(CONTAINER_OF(work, struct job, work));
}

struct logs *logs_new(struct controller *controller)
{
    const struct settings *settings = &controller->role->settings;
    struct logs *logs = xmalloc(sizeof *logs);
    *logs = (struct logs){controller, {settings->max_function_log, settings->max_total_log}};
    logs->worker =
        worker_new(controller->role->loop, run_jobs, log_files_new("logs", &logs->limits));

    struct job *load = xmalloc(sizeof *load);
    *load = (struct job){.work.done = on_loaded, .run = run_load};
    worker_submit(logs->worker, &load->work);
    return logs;
}

static void wake_readers(struct logs *logs, const char *uid, bool removed)
{
    LIST_FOR_EACH(reader, &logs->readers, struct reader, node) {
        if (text_equal(reader->uid, uid)) {
            reader->behind = true;
            reader->removed |= removed;
            reply_pump(&reader->reply);
        }
    }
}

/* Removing */

static void run_removal(struct job *job, struct log_files *files)
{
    struct removal *removal = CONTAINER_OF(job, struct removal, job);
    if (!removal->uid) {
        log_files_keep_only(files, &removal->kept);
        return;
    }
    AUTO_FREE char *builds = log_name(removal->uid, true);
    log_files_remove(files, removal->uid);
    log_files_remove(files, builds);
}

static void on_removed(struct worker_job *work)
{
    AUTO_FREE struct removal *removal = CONTAINER_OF(work, struct removal, job.work);
    map_release(&removal->kept);
    free(removal->uid);
}

static struct removal *new_removal(void)
{
    struct removal *removal = xmalloc(sizeof *removal);
    *removal = (struct removal){.job = {.work.done = on_removed, .run = run_removal}};
    return removal;
}

void logs_keep_only(struct logs *logs, const struct store_page *uids)
{
    struct removal *removal = new_removal();
    for (size_t i = 0; i < uids->count; i++)
        map_put(&removal->kept, slice_of(uids->entries[i].key + strlen(LAYOUT_UIDS)), removal);
    worker_submit(logs->worker, &removal->job.work);
}

void logs_remove(struct logs *logs, const char *uid)
{
    struct removal *removal = new_removal();
    removal->uid = xstrdup(uid);
    worker_submit(logs->worker, &removal->job.work);
    wake_readers(logs, uid, true);
}

/* Receiving */

static void finish_one(struct delivery *delivery)
{
    /* Sending it again is safe only if none of it was written. */
    int code = delivery->is_partly_taken ? 0 : delivery->code;
    if (--delivery->unfinished == 0 && reply_resume(&delivery->reply, code, &delivery->error))
        call_answer_empty(reply_detach(&delivery->reply));
}

static void run_addition(struct job *job, struct log_files *files)
{
    struct addition *addition = CONTAINER_OF(job, struct addition, job);
    addition->result =
        log_files_append(files, addition->log, buffer_slice(&addition->lines), &addition->error);
}

/* A failure is not passed on: sending the batch again would repeat the other functions' lines. */
static void on_added(struct worker_job *work)
{
    struct addition *addition = CONTAINER_OF(work, struct addition, job.work);
    struct logs *logs = addition->delivery->logs;
    if (addition->result < 0 && !logs->failing)
        log_error("functions' logs are being lost: %s", addition->error.message);
    logs->failing = addition->result < 0;
    wake_readers(logs, addition->uid, false);
    finish_one(addition->delivery);
}

/* The job is queued before news of a later deletion can arrive, so no log outlives its function. */
static void on_uid_checked(struct store_result *result, void *arg)
{
    struct addition *addition = arg;
    struct delivery *delivery = addition->delivery;
    if (result->code == 0 && result->page.count) {
        delivery->is_partly_taken = true;
        worker_submit(delivery->logs->worker, &addition->job.work);
        return;
    }
    if (result->code < 0) {
        delivery->code = result->code;
        delivery->error = result->error;
    }
    finish_one(delivery);
}

static struct addition *obtain_addition(struct delivery *delivery, const char *uid, bool of_builds)
{
    AUTO_FREE char *log = log_name(uid, of_builds);
    struct addition *addition = map_get(&delivery->additions, slice_of(log));
    if (!addition) {
        addition = xmalloc(sizeof *addition);
        *addition = (struct addition){
            .job = {.work.done = on_added, .run = run_addition},
            .delivery = delivery,
            .uid = xstrdup(uid),
            .log = xstrdup(log),
        };
        map_put(&delivery->additions, slice_of(log), addition);
    }
    return addition;
}

static void split_body(void *arg)
{
    struct delivery *delivery = arg;
    for (struct slice rest = buffer_slice(&delivery->body); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        AUTO_JSON json_t *record = NULL;
        struct error ignored;
        const char *uid = NULL;
        if (json_parse(line, &record, &ignored) == 0)
            uid = json_text_at(record, "function", NULL);
        bool of_build = json_bool_at(record, "build", false);
        if (uid)
            log_format_line(&obtain_addition(delivery, uid, of_build)->lines, record,
                            &delivery->logs->limits);
        else if (line.length)
            delivery->malformed++;
    }
    buffer_release(&delivery->body);
}

static void on_split(void *arg)
{
    struct delivery *delivery = arg;
    if (delivery->malformed)
        log_warning("dropped %zu malformed log lines", delivery->malformed);

    delivery->unfinished = map_size(&delivery->additions) + 1;
    MAP_FOR_EACH(entry, &delivery->additions) {
        const struct addition *addition = entry->value;
        AUTO_FREE char *key = xasprintf(LAYOUT_UIDS "%s", addition->uid);
        store_read(delivery->logs->controller->store, &(struct store_range){.key = key},
                   on_uid_checked, entry->value);
    }
    finish_one(delivery);
}

static bool start_delivery(struct reply *reply)
{
    work_submit(reply->controller->role->loop, split_body, on_split,
                CONTAINER_OF(reply, struct delivery, reply));
    return true;
}

static void release_delivery(struct reply *reply)
{
    AUTO_FREE struct delivery *delivery = CONTAINER_OF(reply, struct delivery, reply);
    MAP_FOR_EACH(entry, &delivery->additions) {
        AUTO_FREE struct addition *addition = entry->value;
        buffer_release(&addition->lines);
        free(addition->uid);
        free(addition->log);
    }
    map_release(&delivery->additions);
}

void logs_receive(const struct call *call)
{
    static const struct reply_type type = {.fetch = start_delivery, .release = release_delivery};

    struct delivery *delivery = xmalloc(sizeof *delivery);
    *delivery = (struct delivery){.logs = call->controller->logs};
    buffer_append(&delivery->body, call->body);
    reply_start(&delivery->reply, &type, call);
}

/* Serving */

static void run_read(struct job *job, struct log_files *files)
{
    struct reader *reader = CONTAINER_OF(job, struct reader, job);
    AUTO_FREE char *log = log_name(reader->uid, reader->filter.revision > 0);
    if (reader->offset < 0 || reader->follow)
        reader->end = log_files_end(files, log);
    if (reader->offset < 0) {
        int64_t tail =
            reader->tail < 0 ? 0 : log_files_tail(files, log, &reader->filter, reader->tail);
        reader->offset = MAX(tail, reader->after);
    }
    log_files_read(files, log, &reader->filter, &reader->offset, &reader->lines);
}

static void on_read(struct worker_job *work)
{
    struct reader *reader = CONTAINER_OF(work, struct reader, job.work);
    if (!reply_resume(&reader->reply, 0, NULL))
        return;
    reply_write(&reader->reply, buffer_slice(&reader->lines));
    buffer_release(&reader->lines);

    bool more = reader->offset < reader->end;
    reader->behind |= more;
    if (reader->removed || (!more && !reader->follow))
        reply_end(&reader->reply);
    else
        reply_pump(&reader->reply);
}

static void on_function_found(struct store_result *result, void *arg)
{
    struct reader *reader = arg;
    int r = lookup_uid(result, reader->namespace, reader->name, &reader->uid);
    if (reply_resume(&reader->reply, r, &result->error))
        reply_pump(&reader->reply);
}

static bool fetch_lines(struct reply *reply)
{
    struct reader *reader = CONTAINER_OF(reply, struct reader, reply);
    if (!reader->uid) {
        lookup_function(reply->controller->store, reader->namespace, reader->name,
                        on_function_found, reader);
        return true;
    }
    if (!reader->behind)
        return false;
    reader->behind = false;
    worker_submit(reader->logs->worker, &reader->job.work);
    return true;
}

static void release_reader(struct reply *reply)
{
    AUTO_FREE struct reader *reader = CONTAINER_OF(reply, struct reader, reply);
    list_remove(&reader->node);
    buffer_release(&reader->lines);
    free(reader->filter.since);
    free(reader->filter.request);
    free(reader->namespace);
    free(reader->name);
    free(reader->uid);
}

static void send_blank_line(struct reply *reply)
{
    reply_write(reply, SLICE("\n"));
}

void logs_serve(const struct call *call)
{
    static const struct reply_type so_far = {"application/x-ndjson", fetch_lines, release_reader,
                                             send_blank_line};
    static const struct reply_type following = {"application/x-ndjson", fetch_lines, release_reader,
                                                send_blank_line, .is_open_ended = true};

    bool follow = false, positions = false;
    int64_t tail = -1, after = 0, since_ms = 0, build = 0;
    if (!call_flag(call, "follow", &follow) || !call_flag(call, "positions", &positions) ||
        !call_number(call, "tail", &tail) || !call_number(call, "after", &after) ||
        !call_number(call, "build", &build))
        return;
    AUTO_FREE char *since = http_request_parameter(call->request, "since");
    if (since && timestamp_parse(since, &since_ms) < 0) {
        http_respond_problem(call->request, 400,
                             "the parameter since must be a time such as 2030-01-31T12:00:00Z");
        return;
    }

    struct reader *reader = xmalloc(sizeof *reader);
    *reader = (struct reader){
        .logs = call->controller->logs,
        .namespace = xstrdup(call->namespace),
        .name = xstrdup(call->name),
        .follow = follow,
        .behind = true,
        .job = {.work.done = on_read, .run = run_read},
        .filter.since = since_ms > 0 ? xstrdup(timestamp_of(since_ms).text) : NULL,
        .filter.request = http_request_parameter(call->request, "request"),
        .filter.revision = build,
        .filter.positions = positions,
        .tail = tail,
        .after = after,
        .offset = -1,
    };
    list_append(&call->controller->logs->readers, &reader->node);
    reply_start(&reader->reply, follow ? &following : &so_far, call);
}
