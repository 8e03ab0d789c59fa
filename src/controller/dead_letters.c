#include "controller/dead_letters.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "controller/order.h"
#include "model/trigger.h"

enum { USUAL_LIMIT = 100, LARGEST_LIMIT = 1000, MOST_COUNTS = 5000 };

/* A request that reads dead letters a page at a time, and may then change those of each page. */
struct visit {
    struct reply reply;
    struct post *post;
    char *namespace, *trigger, *function; /* each NULL for all */
    bool is_single, newest_first, shows_namespaces;
    int64_t after, limit;
    queue_done_fn *on_page;

    int64_t count; /* of those listed or changed */
    bool more;
    enum queue_action action;
    int64_t newest_id; /* at the start: a letter that is replayed and dies again is left alone */
    struct order *order;
};

static bool fetch_page(struct reply *reply)
{
    struct visit *visit = CONTAINER_OF(reply, struct visit, reply);
    struct queue_query query = {
        .question = visit->is_single ? QUEUE_LETTER : QUEUE_LETTERS,
        .id = visit->after,
        .limit = MIN(visit->limit - visit->count, QUEUE_SLICE),
        .namespace = visit->namespace,
        .trigger = visit->trigger,
        .function = visit->function,
        .newest_first = visit->newest_first,
    };
    queue_read(visit->post->queue, &query, visit->on_page, visit);
    return true;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct visit *visit = CONTAINER_OF(reply, struct visit, reply);
    free(visit->namespace);
    free(visit->trigger);
    free(visit->function);
}

static const struct reply_type paging = {"application/json", fetch_page, release};

static void start(const struct call *call, const struct reply_type *type, const struct visit *plan)
{
    const char *namespace = call->namespace ?: call->identity.namespace;
    struct visit *visit = xmalloc(sizeof *visit);
    *visit = *plan;
    visit->post = call->controller->post;
    visit->namespace = *namespace ? xstrdup(namespace) : NULL;
    visit->trigger = http_request_parameter(call->request, "trigger");
    visit->function = http_request_parameter(call->request, "function");
    visit->is_single = call->item != NULL;
    if (visit->is_single)
        text_parse_number(slice_of(call->item), &visit->after);
    reply_start(&visit->reply, type, call);
}

static void require_single(const struct visit *visit, bool found, struct queue_result *result)
{
    if (visit->is_single && result->code == 0 && !found)
        result->code = error_say(&result->error, -ENOENT,
                                 "there is no dead letter %" PRId64 " in namespace %s",
                                 visit->after, visit->namespace);
}

/* Showing */

/* What stands between the braces of a JSON object. */
static struct slice members_of(const char *object)
{
    return (struct slice){object + 1, strlen(object) - 2};
}

/* Leaves the object open. Names hold nothing that JSON escapes. */
static void append_letter(struct buffer *out, const struct queue_entry *letter)
{
    struct address address = address_parse(letter->name);
    buffer_printf(out, "{\"id\":\"%" PRId64 "\",\"time\":\"%s\",", letter->id,
                  timestamp_of(letter->time_ms).text);
    if (address.kind == ADDRESS_LANE)
        buffer_printf(out, "\"trigger\":\"%.*s\",", SLICE_ARGS(address.name));
    buffer_printf(out, "\"function\":\"%s\",%.*s,%.*s", letter->function,
                  SLICE_ARGS(members_of(letter->summary)), SLICE_ARGS(members_of(letter->label)));
}

static void on_page_to_list(struct queue_result *result, void *arg)
{
    struct visit *visit = arg;
    if (!reply_resume(&visit->reply, result->code, &result->error))
        return;

    AUTO_BUFFER struct buffer out = {0};
    if (!visit->reply.begun)
        buffer_append(&out, SLICE("{\"items\":["));
    for (size_t i = 0; i < result->count; i++) {
        if (visit->count++)
            buffer_append_byte(&out, ',');
        append_letter(&out, &result->entries[i]);
        if (visit->shows_namespaces)
            buffer_printf(&out, ",\"namespace\":\"%.*s\"",
                          SLICE_ARGS(address_parse(result->entries[i].name).namespace));
        buffer_append_byte(&out, '}');
        visit->after = result->entries[i].id;
    }
    if (result->more && visit->count < visit->limit) {
        reply_write(&visit->reply, buffer_slice(&out));
        reply_pump(&visit->reply);
        return;
    }
    buffer_append(&out, SLICE("],\"metadata\":{"));
    if (result->more)
        buffer_printf(&out, "\"continue\":\"%" PRId64 "\"", visit->after);
    buffer_append(&out, SLICE("}}\n"));
    reply_write(&visit->reply, buffer_slice(&out));
    reply_end(&visit->reply);
}

/* "kaon status" and the console look for dead letters, which is no reason to make a queue. */
static bool answer_without_queue(const struct call *call)
{
    if (call->controller->post)
        return false;
    AUTO_JSON json_t *none = json_pack("{s[] s{}}", "items", "metadata");
    call_answer(call->request, 200, none, NULL);
    return true;
}

void dead_letters_list(const struct call *call)
{
    struct visit plan = {.on_page = on_page_to_list, .shows_namespaces = !call->namespace};
    if (!call_flag(call, "newestFirst", &plan.newest_first) || answer_without_queue(call))
        return;
    if (!post_is_ready(call, dead_letters_list) || !call_number(call, "limit", &plan.limit) ||
        !call_number(call, "continue", &plan.after))
        return;
    plan.limit = MIN(plan.limit ?: USUAL_LIMIT, LARGEST_LIMIT);
    start(call, &paging, &plan);
}

static void on_letter_to_show(struct queue_result *result, void *arg)
{
    struct visit *visit = arg;
    require_single(visit, result->count > 0, result);
    if (!reply_resume(&visit->reply, result->code, &result->error))
        return;

    AUTO_BUFFER struct buffer out = {0};
    append_letter(&out, result->entries);
    buffer_append(&out, SLICE(",\"event\":"));
    buffer_append(&out, slice_of(result->entries->event));

    AUTO_JSON json_t *outcome = NULL;
    json_parse(slice_of(result->entries->text), &outcome, &result->error);
    if (json_at(outcome, "response")) {
        buffer_append(&out, SLICE(",\"response\":"));
        json_append(&out, json_at(outcome, "response"));
    }
    buffer_append(&out, SLICE("}\n"));
    visit->reply.length = (int64_t)out.length;
    reply_write(&visit->reply, buffer_slice(&out));
    reply_end(&visit->reply);
}

void dead_letters_get(const struct call *call)
{
    if (post_is_ready(call, dead_letters_get))
        start(call, &paging, &(struct visit){.on_page = on_letter_to_show});
}

/* Counting */

static json_t *describe_count(const struct queue_entry *entry)
{
    struct address address = address_parse(entry->name);
    json_t *trigger = address.kind == ADDRESS_LANE ? json_text(address.name) : NULL;
    return json_pack("{so so* ss sI ss}", "namespace", json_text(address.namespace), "trigger",
                     trigger, "function", entry->function, "count", (json_int_t)entry->dead,
                     "latest", timestamp_of(entry->time_ms).text);
}

static void on_counts(struct queue_result *result, void *arg)
{
    struct visit *visit = arg;
    if (!reply_resume(&visit->reply, result->code, &result->error))
        return;

    json_t *items = json_array();
    for (size_t i = 0; i < result->count; i++)
        json_array_append_new(items, describe_count(&result->entries[i]));
    AUTO_JSON json_t *body = json_pack("{so s{so*}}", "items", items, "metadata", "truncated",
                                       result->more ? json_true() : NULL);
    call_answer(reply_detach(&visit->reply), 200, body, NULL);
}

static bool fetch_counts(struct reply *reply)
{
    struct visit *visit = CONTAINER_OF(reply, struct visit, reply);
    struct queue_query query = {QUEUE_LETTER_COUNTS, .limit = MOST_COUNTS,
                                .namespace = visit->namespace};
    queue_read(visit->post->queue, &query, on_counts, visit);
    return true;
}

void dead_letters_list_counts(const struct call *call)
{
    static const struct reply_type type = {.fetch = fetch_counts, .release = release};
    if (!answer_without_queue(call) && post_is_ready(call, dead_letters_list_counts))
        start(call, &type, &(struct visit){0});
}

/* Changing */

/* The lane of a trigger that serves a function, or NULL. */
static const char *lane_for(const struct directory_trigger *trigger, const char *target)
{
    size_t i;
    json_t *lane;
    json_array_foreach(trigger->lanes, i, lane) {
        struct slice served =
            slice_of(trigger_target(trigger->object, json_string_value(lane), ""));
        struct slice wanted = slice_of(target);
        if (slice_equal(slice_split(&served, '@'), slice_split(&wanted, '@')))
            return json_string_value(lane);
    }
    return NULL;
}

/* Its own lane; or the function's in a trigger that was made again; or else an async call. */
static void address_replay(struct visit *visit, const struct queue_entry *letter,
                           struct recipients *recipients)
{
    struct directory *directory = visit->post->directory;
    struct address address = address_parse(letter->name);
    const struct directory_trigger *trigger =
        address.kind == ADDRESS_LANE ? directory_trigger(directory, address.namespace, address.name)
                                     : NULL;
    const char *lane = NULL;
    if (trigger)
        lane = directory_owner(directory, &address) ? address.lane.data
                                                    : lane_for(trigger, letter->function);
    if (lane)
        recipients_of_lane(recipients, trigger, lane, "");
    else if (*letter->function)
        recipients_of_function(recipients, visit->namespace, letter->function);
}

static void on_changed(struct queue_result *result, void *arg)
{
    struct visit *visit = arg;
    for (size_t i = 0; i < visit->order->count; i++)
        visit->count += visit->order->writes[i].code == 0;
    order_free(take_ptr(&visit->order));
    require_single(visit, visit->count > 0, result);
    if (!reply_resume(&visit->reply, result->code, &result->error))
        return;

    if (visit->more) {
        reply_pump(&visit->reply);
        return;
    }
    const char *word = visit->action == QUEUE_PURGE ? "purged" : "replayed";
    AUTO_JSON json_t *body = json_pack("{sI}", word, (json_int_t)visit->count);
    call_answer(reply_detach(&visit->reply), 200, body, NULL);
}

static void on_page_to_change(struct queue_result *result, void *arg)
{
    struct visit *visit = arg;
    if (result->code == 0 && directory_revision(visit->post->directory) < 0)
        result->code = error_say(&result->error, -EBUSY, "the triggers are being read; try again");
    if (result->code < 0) {
        reply_resume(&visit->reply, result->code, &result->error);
        return;
    }

    visit->newest_id = visit->newest_id ?: result->newest_id;
    visit->order = order_new(visit->post, result->count);
    for (size_t i = 0; i < result->count && result->entries[i].id <= visit->newest_id; i++) {
        const struct queue_entry *letter = &result->entries[i];
        struct recipients recipients = {0};
        if (visit->action == QUEUE_REPLAY)
            address_replay(visit, letter, &recipients);
        if (visit->action == QUEUE_PURGE || recipients.count)
            order_add(visit->order, &(struct queue_write){visit->action, letter->id}, &recipients);
    }
    if (result->count)
        visit->after = result->entries[result->count - 1].id;
    visit->more = result->more && visit->after < visit->newest_id;
    queue_commit(visit->post->queue, visit->order->writes, visit->order->count, on_changed, visit);
}

void dead_letters_purge(const struct call *call)
{
    struct visit plan = {.limit = INT64_MAX, .on_page = on_page_to_change, .action = QUEUE_PURGE};
    if (post_is_ready(call, dead_letters_purge))
        start(call, &paging, &plan);
}

void dead_letters_replay(const struct call *call)
{
    struct visit plan = {.limit = INT64_MAX, .on_page = on_page_to_change, .action = QUEUE_REPLAY};
    if (post_is_ready(call, dead_letters_replay))
        start(call, &paging, &plan);
}
