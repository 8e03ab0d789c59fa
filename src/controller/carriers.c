#include "controller/carriers.h"

#include "base/text.h"
#include "controller/history.h"
#include "controller/posting.h"
#include "model/trigger.h"

enum { MOST_ITEMS = 1000, LONGEST_SUMMARY_TEXT = 1024 };

/* For each item, in the order's context. */
struct report {
    size_t count;
    struct {
        int status; /* 0 if it became the next write */
        char *detail;
    } items[];
};

/* Each of the readers adds one write to the order, or fails and adds none. */
typedef int reader_fn(const json_t *item, struct order *order, struct error *err);

static int read_text(const json_t *item, const char *field, const char **ret, struct error *err)
{
    *ret = json_string_value(json_object_get(item, field));
    return *ret ? 0 : error_say(err, -EINVAL, "%s must be text", field);
}

static int read_receipt(const json_t *item, int64_t *ret, struct error *err)
{
    if (text_parse_number(slice_of(json_text_at(item, "receipt", "")), ret) < 0)
        return error_say(err, -EINVAL, "receipt must be the text that came with the event");
    return 0;
}

static json_t *summarise(const json_t *outcome)
{
    char error[LONGEST_SUMMARY_TEXT];
    text_copy(error, sizeof error, json_text_at(outcome, "error", ""));
    json_t *summary =
        json_pack("{sI so}", "attempts", (json_int_t)json_int_at(outcome, "attempts", 0), "error",
                  json_text(slice_of(error)));
    if (json_is_integer(json_at(outcome, "response.status")))
        json_object_set(summary, "status", json_at(outcome, "response.status"));
    return summary;
}

static int read_verdict(const json_t *item, struct order *order, struct queue_verdict *verdict,
                        struct error *err)
{
    const json_t *outcome = json_object_get(item, "outcome");
    if (!outcome && !verdict->dead) {
        verdict->outcome = SLICE("{\"state\":\"succeeded\"}");
        return 0;
    }
    if (outcome && !json_is_object(outcome))
        return error_say(err, -EINVAL, "outcome must be a JSON object");

    const char *function = json_text_at(outcome, "function", NULL);
    if (function && name_check_target(function, err) == 0)
        verdict->function = order_keep(order, xstrdup(function));
    if (verdict->dead)
        verdict->summary = order_keep_json(order, summarise(outcome));

    bool has_failed = verdict->dead || *json_text_at(outcome, "error", "");
    json_t *kept =
        json_pack("{ss sO* sO* sO* sO*}", "state", has_failed ? "failed" : "succeeded", "function",
                  json_at(outcome, "function"), "attempts", json_at(outcome, "attempts"), "error",
                  json_at(outcome, "error"), "response", json_at(outcome, "response"));
    verdict->outcome = order_keep_json(order, kept);
    return 0;
}

static int read_begin(const json_t *item, struct order *order, struct error *err)
{
    struct queue_write write = {QUEUE_BEGIN};
    int r = read_receipt(item, &write.id, err);
    if (r == 0)
        order_add(order, &write, NULL);
    return r;
}

static int read_settle(const json_t *item, struct order *order, struct error *err)
{
    struct queue_write write = {QUEUE_SETTLE, .verdict.dead = json_bool_at(item, "dead", false)};
    int r = read_receipt(item, &write.id, err);
    if (r == 0)
        r = read_verdict(item, order, &write.verdict, err);
    if (r == 0)
        order_add(order, &write, NULL);
    return r;
}

static int read_posting(const json_t *item, struct posting *posting, struct error *err)
{
    posting->namespace = json_text_at(item, "namespace", "");
    posting->idempotency_key = slice_of(json_text_at(item, "idempotencyKey", ""));
    if (name_check(posting->namespace, err) < 0)
        return error_wrap(err, -EINVAL, "namespace");
    if (event_from_json(json_object_get(item, "event"), &posting->event, err) < 0)
        return error_wrap(err, -EINVAL, "event");
    return 0;
}

static int read_publish(const json_t *item, struct order *order, struct error *err)
{
    AUTO_POSTING struct posting posting = {.is_sequel = json_bool_at(item, "sequel", false)};
    int r = read_posting(item, &posting, err);
    return r < 0 ? r : posting_to_topic(&posting, json_text_at(item, "topic", ""), order, err);
}

static int read_marks(const json_t *marks, struct posting *posting, struct error *err)
{
    enum { LONGEST_MARK = 64 };

    if (marks && (!json_is_array(marks) || json_array_size(marks) > QUEUE_WRITE_MARKS))
        return error_say(err, -EINVAL, "marks must be a list of at most %d", QUEUE_WRITE_MARKS);
    size_t i;
    const json_t *mark;
    json_array_foreach(marks, i, mark) {
        posting->marks[i] = json_string_value(mark);
        if (!posting->marks[i] || json_string_length(mark) > LONGEST_MARK)
            return error_say(err, -EINVAL, "a mark must be text of at most %d bytes", LONGEST_MARK);
    }
    return 0;
}

static int read_fire(const json_t *item, struct order *order, struct error *err)
{
    AUTO_POSTING struct posting posting = {.is_handed_over = true};
    const char *trigger;
    int r = read_text(item, "trigger", &trigger, err);
    if (r == 0)
        r = read_posting(item, &posting, err);
    if (r == 0)
        r = read_marks(json_object_get(item, "marks"), &posting, err);
    return r < 0 ? r : posting_to_trigger(&posting, trigger, order, err);
}

/* A dead letter is kept even if its trigger has just been deleted. */
static int read_lane(const json_t *item, struct order *order, const struct posting *posting,
                     struct queue_write *write, struct error *err)
{
    const char *name = json_text_at(item, "trigger", "");
    const char *lane = json_text_at(item, "lane", TRIGGER_MAIN_LANE);
    if (name_check(name, err) < 0)
        return error_wrap(err, -EINVAL, "trigger");
    if (*lane && name_check(lane, err) < 0)
        return error_wrap(err, -EINVAL, "lane");

    const struct directory_trigger *trigger =
        directory_trigger(order->post->directory, slice_of(posting->namespace), slice_of(name));
    write->mailbox = order_keep(
        order, address_of_lane(posting->namespace, name, trigger ? trigger->uid : "", lane));
    const char *target =
        trigger ? trigger_target(trigger->object, lane, posting->event.id ?: "") : lane;
    write->verdict.function = order_keep(order, xstrdup(target));
    return 0;
}

static int read_dead(const json_t *item, struct order *order, struct error *err)
{
    AUTO_POSTING struct posting posting = {0};
    struct queue_write write = {QUEUE_ADD_DEAD, .verdict.dead = true};
    int r = read_posting(item, &posting, err);
    if (r == 0)
        r = read_lane(item, order, &posting, &write, err);
    if (r == 0)
        r = read_verdict(item, order, &write.verdict, err);
    if (r < 0)
        return r;
    posting_pack(&posting.event, order, &write);
    order_add(order, &write, NULL);
    return 0;
}

static int read_history(const json_t *item, struct order *order, struct error *err)
{
    const char *namespace, *trigger;
    int r = read_text(item, "namespace", &namespace, err);
    if (r == 0)
        r = read_text(item, "trigger", &trigger, err);
    return r < 0 ? r
                 : history_order(order, namespace, trigger, json_at(item, "records"), NULL, err);
}

static int read_item(const json_t *item, struct order *order, struct error *err)
{
    static const struct {
        const char *op;
        reader_fn *read;
    } readers[] = {
        {"settle", read_settle}, {"begin", read_begin}, {"publish", read_publish},
        {"fire", read_fire},     {"dead", read_dead},   {"history", read_history},
    };
    const char *op = json_text_at(item, "op", "");
    for (size_t i = 0; i < ARRAY_LEN(readers); i++)
        if (text_equal(op, readers[i].op))
            return readers[i].read(item, order, err);
    return error_say(err, -EINVAL, "op must be begin, settle, publish, fire, dead or history");
}

static void answer(const struct order *order, struct http_request *request)
{
    const struct report *report = order->context;
    const struct queue_write *write = order->writes;
    AUTO_JSON json_t *done = json_pack("{si}", "status", 200);
    json_t *items = json_array();

    for (size_t i = 0; i < report->count; i++) {
        struct error err;
        int status = report->items[i].status ?: order_explain(order, write++, &err);
        const char *detail = report->items[i].detail ?: err.message;
        json_array_append_new(items, status == 200
                                         ? json_incref(done)
                                         : json_pack("{si so}", "status", status, "detail",
                                                     json_text(slice_of(detail))));
    }
    AUTO_JSON json_t *body = json_pack("{so}", "items", items);
    call_answer(request, 200, body, NULL);
}

void carriers_write(const struct call *call)
{
    AUTO_JSON json_t *body = NULL;
    if (!post_is_ready(call, carriers_write) || !call_json(call, &body))
        return;
    const json_t *items = json_object_get(body, "items");
    size_t count = json_array_size(items);
    if (!json_is_array(items) || count > MOST_ITEMS) {
        http_respond_problem(call->request, 422, "items must be a list of at most %d", MOST_ITEMS);
        return;
    }

    struct order *order = order_new(call->controller->post, count);
    struct report *report =
        order_keep(order, xcalloc(1, sizeof *report + count * sizeof *report->items));
    report->count = count;
    order->context = report;
    for (size_t i = 0; i < count; i++) {
        struct error err;
        int r = read_item(json_array_get(items, i), order, &err);
        if (r < 0) {
            report->items[i].status = call_status_of(r);
            report->items[i].detail = order_keep(order, xstrdup(err.message));
        }
    }
    order_submit(order, call, answer);
}
