#include "controller/history.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/schema.h"

enum { LONGEST_TEXT = 512 };

struct reading {
    struct reply reply;
    char *log;
    int64_t limit;
};

static bool is_outcome(const char *text)
{
    static const char *const outcomes[] = {"succeeded", "retrying", "dead-lettered", "skipped",
                                           "missed"};
    for (size_t i = 0; i < ARRAY_LEN(outcomes); i++)
        if (text_equal(text, outcomes[i]))
            return true;
    return false;
}

/* Only the known fields, each of a bounded size. The caller owns *ret. */
static int tidy_record(const json_t *given, json_t **ret, struct error *err)
{
    static const char *const texts[] = {"time",     "outcome", "event",
                                        "function", "request", "message"};
    static const char *const integers[] = {"attempt", "status", "count"};

    int64_t time_ms;
    if (timestamp_parse(json_text_at(given, "time", ""), &time_ms) < 0)
        return error_say(err, -EINVAL, "a record's time must be as RFC 3339 has it");
    if (!is_outcome(json_text_at(given, "outcome", NULL)))
        return error_say(err, -EINVAL,
                         "a record's outcome must be succeeded, retrying, dead-lettered, skipped "
                         "or missed");

    json_t *record = json_object();
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        char start[LONGEST_TEXT];
        text_copy(start, sizeof start, json_text_at(given, texts[i], ""));
        if (*start)
            json_object_set_new(record, texts[i], json_text(slice_of(start)));
    }
    struct error ignored;
    if (timestamp_check(json_text_at(record, "time", ""), &ignored) < 0)
        json_object_set_new(record, "time", json_string(timestamp_of(time_ms).text));
    for (size_t i = 0; i < ARRAY_LEN(integers); i++)
        if (json_is_integer(json_at(given, integers[i])))
            json_object_set(record, integers[i], json_at(given, integers[i]));
    if (json_is_number(json_at(given, "durationMs")))
        json_object_set(record, "durationMs", json_at(given, "durationMs"));
    *ret = record;
    return 0;
}

int history_order(struct order *order, const char *namespace, const char *name,
                  const json_t *records, const json_t *position, struct error *err)
{
    const struct directory_trigger *trigger;
    int r = post_find_trigger(order->post, namespace, name, &trigger, err);
    if (r < 0)
        return r;
    size_t count = json_array_size(records);
    if (!json_is_array(records))
        return error_say(err, -EINVAL, "the records must be a list");
    if (position && (!json_is_integer(position) || json_integer_value(position) < 0))
        return error_say(err, -EINVAL, "position must be a whole number, 0 or more");

    size_t kept = MIN(count, QUEUE_LOG_RECORDS);
    struct slice *texts = order_keep(order, xcalloc(kept + 1, sizeof *texts));
    for (size_t i = 0; i < kept; i++) {
        json_t *record = NULL;
        r = tidy_record(json_array_get(records, count - kept + i), &record, err);
        if (r < 0)
            return r;
        texts[i] = order_keep_json(order, record);
    }
    struct queue_write write = {
        .action = QUEUE_RECORD,
        .log = order_keep(order, address_of_log(namespace, name, trigger->uid)),
        .records = texts,
        .record_count = kept,
        .has_position = position != NULL,
        .position = json_integer_value(position),
    };
    order_add(order, &write, NULL);
    return 0;
}

static void answer_append(const struct order *order, struct http_request *request)
{
    if (order_refuse(order, order->writes, request))
        return;
    AUTO_JSON json_t *body = json_pack("{sb}", "duplicate", order->writes->code == -EALREADY);
    call_answer(request, 202, body, NULL);
}

/* Refuses the call if not. A misspelt position would otherwise let duplicates in. */
static bool has_known_fields(const struct call *call, const json_t *body)
{
    static const struct schema fields[] = {{"items", SCHEMA_ANY}, {"position", SCHEMA_ANY}, {0}};
    static const struct schema schema = {.type = SCHEMA_RECORD, .fields = fields};

    AUTO_JSON json_t *tidy = NULL;
    struct fault fault;
    if (schema_check(&schema, body, &tidy, &fault) == 0)
        return true;
    call_refuse(call->request, 422, fault.error.message, fault.field);
    return false;
}

void history_append(const struct call *call)
{
    AUTO_JSON json_t *body = NULL;
    if (!post_is_ready(call, history_append) || !call_json(call, &body) ||
        !has_known_fields(call, body))
        return;

    struct order *order = order_new(call->controller->post, 1);
    struct error err;
    int r = history_order(order, call->namespace, call->name, json_at(body, "items"),
                          json_at(body, "position"), &err);
    if (r < 0) {
        order_free(order);
        call_refuse(call->request, call_status_of(r), err.message, NULL);
        return;
    }
    order_submit(order, call, answer_append);
}

static void on_records(struct queue_result *result, void *arg)
{
    struct reading *reading = arg;
    if (!reply_resume(&reading->reply, result->code, &result->error))
        return;

    AUTO_BUFFER struct buffer out = {0};
    buffer_append(&out, SLICE("{\"items\":["));
    for (size_t i = 0; i < result->count; i++)
        buffer_printf(&out, "%s%s", i ? "," : "", result->entries[i].text);
    buffer_printf(&out, "],\"position\":%" PRId64 "}\n", result->position);
    reading->reply.length = (int64_t)out.length;
    reply_write(&reading->reply, buffer_slice(&out));
    reply_end(&reading->reply);
}

static bool fetch_records(struct reply *reply)
{
    struct reading *reading = CONTAINER_OF(reply, struct reading, reply);
    struct queue_query query = {QUEUE_RECORDS, reading->log, .limit = reading->limit};
    queue_read(reply->controller->post->queue, &query, on_records, reading);
    return true;
}

static void release_reading(struct reply *reply)
{
    AUTO_FREE struct reading *reading = CONTAINER_OF(reply, struct reading, reply);
    free(reading->log);
}

void history_get(const struct call *call)
{
    static const struct reply_type type = {"application/json", fetch_records, release_reading};

    int64_t limit = QUEUE_LOG_RECORDS;
    if (!post_is_ready(call, history_get) || !call_number(call, "limit", &limit))
        return;
    const struct directory_trigger *trigger;
    struct error err;
    int r = post_find_trigger(call->controller->post, call->namespace, call->name, &trigger, &err);
    if (r < 0) {
        call_refuse(call->request, call_status_of(r), err.message, NULL);
        return;
    }

    struct reading *reading = xcalloc(1, sizeof *reading);
    reading->log = address_of_log(call->namespace, call->name, trigger->uid);
    reading->limit = MIN(limit, QUEUE_LOG_RECORDS);
    reply_start(&reading->reply, &type, call);
}
