#include "controller/audit.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/work.h"
#include "controller/audit_files.h"
#include "controller/reply.h"

#define MARK "audited"
#define PARTING_PATIENCE_MS (2 * SECOND_MS)
#define MOST_UNWRITTEN ((size_t)(2 * MIB))

enum {
    LONGEST_TEXT = 512,
    STRANGERS_A_MINUTE = 10, /* or anybody could push the history out */
    USUAL_LIMIT = 100,
    HIGHEST_LIMIT = 10000,
    MOST_SEARCHES = 2, /* each takes a thread of the pool */
};

struct audit {
    uv_loop_t *loop;
    struct buffer waiting;
    int64_t omitted; /* records that were left out since the last one */
    int64_t minute, strangers;
    struct timer *retry;
    struct list searches; /* that wait for what was recorded before them */
    bool is_writing, is_failing;

    /* The pool thread's, while it is writing. */
    struct audit_writer writer;
    struct buffer batch;
    atomic_bool is_batch_done;
    int result;
    struct error error;
};

struct search {
    struct reply reply;
    struct list_node node;
    int batches_ahead;

    /* The pool thread's, once it is their turn. */
    struct audit_query query;
    json_t *records;
    int result;
    struct error error;
};

static void flush(void *arg);
static void begin_search(struct search *search);

static struct audit *audit_of(struct controller *controller)
{
    if (controller->audit)
        return controller->audit;
    const struct role *role = controller->role;
    controller->audit = xmalloc(sizeof *controller->audit);
    *controller->audit = (struct audit){
        .loop = role->loop,
        .retry = timer_new(role->loop, flush, controller->audit),
        .writer = {role->name, role->settings.max_audit_log},
    };
    return controller->audit;
}

/* Writing */

static void write_batch(void *arg)
{
    struct audit *audit = arg;
    audit->result = audit_files_append(&audit->writer, buffer_slice(&audit->batch), &audit->error);
    audit->is_batch_done = true;
}

static void on_written(void *arg)
{
    struct audit *audit = arg;
    if (audit->result < 0 && !audit->is_failing)
        log_error("cannot write the audit log, and will keep trying: %s", audit->error.message);
    audit->is_failing = audit->result < 0;
    audit->is_writing = false;

    LIST_FOR_EACH(search, &audit->searches, struct search, node)
        if (--search->batches_ahead == 0 || audit->is_failing)
            begin_search(search);
    if (audit->is_failing) {
        timer_start(audit->retry, SECOND_MS);
        return;
    }
    buffer_release(&audit->batch);
    flush(audit);
}

static void flush(void *arg)
{
    struct audit *audit = arg;
    if (audit->is_writing || timer_is_running(audit->retry))
        return;
    if (!audit->batch.length) {
        audit->batch = audit->waiting;
        audit->waiting = (struct buffer){0};
    }
    audit->is_writing = audit->batch.length > 0;
    audit->is_batch_done = false;
    if (audit->is_writing)
        work_submit(audit->loop, write_batch, on_written, audit);
}

void audit_finish(struct controller *controller)
{
    struct audit *audit = controller->audit;
    if (!audit)
        return;
    int64_t deadline_ms = clock_now_ms() + PARTING_PATIENCE_MS;
    while (audit->is_writing && !audit->is_batch_done) {
        if (clock_now_ms() > deadline_ms)
            return;
        uv_sleep(1);
    }
    if (audit->result == 0)
        audit->batch.length = 0;
    buffer_append(&audit->batch, buffer_slice(&audit->waiting));
    if (audit->batch.length)
        write_batch(audit);
    if (audit->result < 0)
        log_error("the audit log's last records are lost: %s", audit->error.message);
}

static json_t *new_record(void)
{
    return json_pack("{ss}", "time", timestamp_of(clock_wall_ms()).text);
}

static void add_text(json_t *record, const char *field, struct slice text)
{
    text.length = MIN(text.length, (size_t)LONGEST_TEXT);
    if (text.length)
        json_object_set_new(record, field, json_text(text));
}

static void append(struct audit *audit, json_t *record)
{
    if (audit->waiting.length > MOST_UNWRITTEN) {
        audit->omitted++;
        return;
    }
    if (audit->omitted)
        json_object_set_new(record, "omitted", json_integer(audit->omitted));
    audit->omitted = 0;
    json_append(&audit->waiting, record);
    buffer_append_byte(&audit->waiting, '\n');
    flush(audit);
}

/* Requests */

static void remark(struct http_request *request, const char *name, const char *text)
{
    if (text && *text)
        http_request_remark(request, name, slice_of(text));
}

void audit_mark(const struct call *call)
{
    const struct identity *identity = &call->identity;
    remark(call->request, MARK, "true");
    remark(call->request, "token", identity->name);
    remark(call->request, "role", actor_name(identity->actor));
    remark(call->request, "scope", identity->namespace);
    remark(call->request, "namespace", call->namespace);
}

void audit_unmark(struct http_request *request)
{
    remark(request, MARK, "false");
}

static void list_differences(struct buffer *out, const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *either = json_object();
    json_object_update(either, (json_t *)before);
    json_object_update(either, (json_t *)after);
    const char *field;
    json_t *value;
    json_object_foreach(either, field, value) {
        bool is_platforms = text_equal(field, "generation") || text_equal(field, "resourceVersion");
        if (!is_platforms &&
            !json_equal(json_object_get(before, field), json_object_get(after, field)))
            buffer_printf(out, "%s%s", out->length ? "," : "", field);
    }
}

void audit_remark_fields(struct http_request *request, const json_t *old, const json_t *object)
{
    AUTO_BUFFER struct buffer fields = {0};
    list_differences(&fields, json_at(old, "spec"), json_at(object, "spec"));
    list_differences(&fields, json_at(old, "metadata"), json_at(object, "metadata"));
    remark(request, "fields", buffer_string(&fields));
}

static bool has_room_for_stranger(struct audit *audit)
{
    int64_t minute = clock_now_ms() / MINUTE_MS;
    audit->strangers = minute == audit->minute ? audit->strangers + 1 : 1;
    audit->minute = minute;
    return audit->strangers <= STRANGERS_A_MINUTE;
}

static bool is_idle_write(const struct http_request *request, const struct http_summary *summary)
{
    /* Commands find out whether to create an object by trying to update it. */
    if (summary->status == 404 && slice_equal(request->method, SLICE("PATCH")))
        return true;
    return text_equal(json_text_at(summary->remarks, "change", NULL), "unchanged");
}

void audit_summarise(const struct http_request *request, const struct http_summary *summary,
                     void *arg)
{
    static const char *const kept[] = {"token", "role",   "scope", "namespace",
                                       "name",  "change", "fields"};

    if (!text_equal(json_text_at(summary->remarks, MARK, NULL), "true") ||
        is_idle_write(request, summary))
        return;
    struct audit *audit = audit_of(arg);
    bool is_stranger = summary->status == 401 || !json_at(summary->remarks, "token");
    if (is_stranger && !has_room_for_stranger(audit)) {
        audit->omitted++;
        return;
    }

    AUTO_JSON json_t *record = new_record();
    add_text(record, "peer", request->peer);
    add_text(record, "method", request->method);
    add_text(record, "path", request->path);
    /* A query that was not accepted may hold anything. */
    if (summary->status >= 200 && summary->status < 300)
        add_text(record, "query", request->query);
    json_object_set_new(record, "status", json_integer(summary->status));
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        add_text(record, kept[i], slice_of(json_text_at(summary->remarks, kept[i], "")));
    append(audit, record);
}

void audit_note(struct controller *controller, const char *change, const char *namespace,
                const char *path)
{
    AUTO_JSON json_t *record = new_record();
    add_text(record, "path", slice_of(path));
    add_text(record, "token", slice_of(actor_name(BY_CONTROLLER)));
    add_text(record, "role", slice_of(actor_name(BY_CONTROLLER)));
    add_text(record, "namespace", slice_of(namespace ?: ""));
    add_text(record, "change", slice_of(change));
    append(audit_of(controller), record);
}

/* Reading */

static void search_files(void *arg)
{
    struct search *search = arg;
    search->result = audit_files_search(&search->query, &search->records, &search->error);
}

static void on_searched(void *arg)
{
    struct search *search = arg;
    if (!reply_resume(&search->reply, search->result, &search->error))
        return;
    AUTO_JSON json_t *body = json_pack("{sO}", "items", search->records);
    call_answer(reply_detach(&search->reply), 200, body, NULL);
}

static void begin_search(struct search *search)
{
    list_remove(&search->node);
    work_submit(search->reply.controller->role->loop, search_files, on_searched, search);
}

static bool fetch_records(struct reply *reply)
{
    struct search *search = CONTAINER_OF(reply, struct search, reply);
    struct audit *audit = audit_of(reply->controller);
    search->batches_ahead = audit->is_writing ? 1 + (audit->waiting.length > 0) : 0;
    if (search->batches_ahead)
        list_append(&audit->searches, &search->node);
    else
        begin_search(search);
    return true;
}

static void release_search(struct reply *reply)
{
    AUTO_FREE struct search *search = CONTAINER_OF(reply, struct search, reply);
    free(search->query.namespace);
    free(search->query.token);
    json_decref(search->records);
}

static bool read_time(const struct call *call, const char *name, int64_t *ret_ms)
{
    AUTO_FREE char *text = http_request_parameter(call->request, name);
    if (!text || timestamp_parse(text, ret_ms) == 0)
        return true;
    http_respond_problem(call->request, 400,
                         "the parameter %s must be a time such as 2030-01-31T09:00:00Z", name);
    return false;
}

void audit_list(const struct call *call)
{
    static const struct reply_type type = {.fetch = fetch_records, .release = release_search};

    struct audit_query query = {.before_ms = INT64_MAX, .limit = USUAL_LIMIT};
    if (!read_time(call, "since", &query.since_ms) ||
        !read_time(call, "before", &query.before_ms) || !call_number(call, "limit", &query.limit))
        return;
    if (query.limit < 1 || query.limit > HIGHEST_LIMIT) {
        http_respond_problem(call->request, 400, "the parameter limit must be from 1 to %d",
                             HIGHEST_LIMIT);
        return;
    }
    if (replies_count(call->controller, &type) >= MOST_SEARCHES) {
        http_respond_problem(call->request, 503, "the audit log is being searched; try again");
        return;
    }

    const char *namespace = call->namespace ?: call->identity.namespace;
    replace_string(&query.namespace, *namespace ? namespace : NULL);
    query.token = http_request_parameter(call->request, "token");
    struct search *search = xmalloc(sizeof *search);
    *search = (struct search){.query = query};
    reply_start(&search->reply, &type, call);
}
