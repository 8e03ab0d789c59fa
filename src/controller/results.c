#include "controller/results.h"

#include "base/clock.h"
#include "base/timer.h"
#include "base/units.h"
#include "controller/reply.h"

struct inquiry {
    struct reply reply;
    struct post *post;
    char *name, *id;
    struct list_node node;  /* in post->awaited, from the start, so as to miss no announcement */
    struct timer *patience; /* runs while it may still wait */
};

char *results_name(const char *namespace, const char *id)
{
    return xasprintf("result/%s/%s", namespace, id);
}

void results_announce(struct post *post, const char *name)
{
    /* A read that is under way comes after the commit, and so finds the result by itself. */
    struct list *waiting = map_get(&post->awaited, slice_of(name));
    if (!waiting)
        return;
    LIST_FOR_EACH(inquiry, waiting, struct inquiry, node)
        reply_pump(&inquiry->reply);
}

/* The outcome is spliced in as it is, since it may hold a large response. */
static void answer_finished(struct inquiry *inquiry, const struct queue_entry *entry)
{
    int64_t retention_ms = inquiry->post->controller->role->settings.result_retention_ms;
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "{\"id\":\"%s\",\"finishedAt\":\"%s\",\"expiresAt\":\"%s\",", inquiry->id,
                  timestamp_of(entry->time_ms).text,
                  timestamp_of(entry->time_ms + retention_ms).text);
    buffer_append(&out, slice_of(entry->text + strlen("{")));
    buffer_append_byte(&out, '\n');
    inquiry->reply.length = (int64_t)out.length;
    reply_write(&inquiry->reply, buffer_slice(&out));
    reply_end(&inquiry->reply);
}

static void on_result(struct queue_result *result, void *arg)
{
    struct inquiry *inquiry = arg;
    int64_t retention_ms = inquiry->post->controller->role->settings.result_retention_ms;
    if (result->code == 0 && result->count == 0)
        result->code = error_say(&result->error, -ENOENT,
                                 "there is no result \"%s\" in this namespace; one is kept for %s",
                                 inquiry->id, duration_format(retention_ms).text);
    if (!reply_resume(&inquiry->reply, result->code, &result->error))
        return;

    if (result->entries->text) {
        answer_finished(inquiry, result->entries);
    } else if (!timer_is_running(inquiry->patience)) {
        AUTO_JSON json_t *body = json_pack("{ss ss}", "id", inquiry->id, "state", "pending");
        call_answer(reply_detach(&inquiry->reply), 202, body, NULL);
    }
}

static bool fetch_result(struct reply *reply)
{
    struct inquiry *inquiry = CONTAINER_OF(reply, struct inquiry, reply);
    struct queue_query query = {QUEUE_RESULT, inquiry->name};
    queue_read(inquiry->post->queue, &query, on_result, inquiry);
    return true;
}

static void on_impatience(void *arg)
{
    struct inquiry *inquiry = arg;
    reply_pump(&inquiry->reply);
}

static void release(struct reply *reply)
{
    AUTO_FREE struct inquiry *inquiry = CONTAINER_OF(reply, struct inquiry, reply);
    struct list *waiting = inquiry->node.owner;
    list_remove(&inquiry->node);
    if (!waiting->first)
        free(map_remove(&inquiry->post->awaited, slice_of(inquiry->name)));
    timer_free(inquiry->patience);
    free(inquiry->name);
    free(inquiry->id);
}

void results_get(const struct call *call)
{
    static const struct reply_type type = {"application/json", fetch_result, release,
                                           .is_open_ended = true};

    AUTO_FREE char *wait = http_request_parameter(call->request, "wait");
    int64_t wait_ms = 0;
    struct error err;
    if (wait && duration_parse(wait, &wait_ms, &err) < 0) {
        http_respond_problem(call->request, 400, "the parameter wait: %s", err.message);
        return;
    }
    if (!post_is_ready(call, results_get))
        return;

    struct post *post = call->controller->post;
    struct inquiry *inquiry = xmalloc(sizeof *inquiry);
    *inquiry = (struct inquiry){
        .post = post,
        .name = results_name(call->namespace, call->item),
        .id = xstrdup(call->item),
        .patience = timer_new(call->controller->role->loop, on_impatience, inquiry),
    };
    if (wait_ms)
        timer_start(inquiry->patience, MIN(wait_ms, RESULTS_LONGEST_WAIT_MS));

    struct list *waiting =
        map_get(&post->awaited, slice_of(inquiry->name)) ?: xcalloc(1, sizeof *waiting);
    map_put(&post->awaited, slice_of(inquiry->name), waiting);
    list_append(waiting, &inquiry->node);
    reply_start(&inquiry->reply, &type, call);
}
