#include "controller/post.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/shortage.h"
#include "base/timer.h"
#include "controller/departure.h"
#include "controller/dispatch.h"
#include "controller/layout.h"
#include "controller/leader.h"
#include "controller/lookup.h"
#include "controller/sorter.h"
#include "controller/transaction.h"
#include "queue/address.h"

/* For a waiter, until the store has said what its revision is. */
#define REVISION_UNASKED INT64_MAX
#define REVISION_ASKED (INT64_MAX - 1)

struct waiter {
    struct list_node node;
    int64_t revision;
    void (*handler)(const struct call *call);
    struct call call; /* owns its strings */
};

/* Waiting calls */

static void free_waiter(void *arg)
{
    struct waiter *waiter = arg;
    list_remove(&waiter->node);
    free(waiter->call.namespace);
    free(waiter->call.name);
    free(waiter->call.item);
    free(waiter);
}

static void on_progress(int code, const struct error *err, void *arg)
{
    static const struct http_request_events none;
    struct post *post = arg;
    LIST_FOR_EACH(waiter, &post->waiting, struct waiter, node) {
        if (code == 0 && waiter->revision > directory_revision(post->directory))
            break;
        http_request_listen(waiter->call.request, &none, NULL);
        if (code < 0)
            call_refuse(waiter->call.request, call_status_of(code), err->message, NULL);
        else
            waiter->handler(&waiter->call);
        free_waiter(waiter);
    }
}

static void ask_for_revision(struct post *post);

static void on_revision(struct store_result *result, void *arg)
{
    struct post *post = arg;
    post->is_asking = false;
    LIST_FOR_EACH(waiter, &post->waiting, struct waiter, node)
        if (waiter->revision == REVISION_ASKED)
            waiter->revision = result->page.revision;
    on_progress(result->code, &result->error, post);
    ask_for_revision(post);
}

/* Another controller may have written. One read serves all the calls that came before it. */
static void ask_for_revision(struct post *post)
{
    if (post->is_asking)
        return;
    LIST_FOR_EACH(waiter, &post->waiting, struct waiter, node) {
        if (waiter->revision == REVISION_UNASKED) {
            waiter->revision = REVISION_ASKED;
            post->is_asking = true;
        }
    }
    if (post->is_asking)
        store_read(post->controller->store, &(struct store_range){.key = LAYOUT_NOTHING},
                   on_revision, post);
}

static void hold_call(struct post *post, const struct call *call, int64_t revision,
                      void (*handler)(const struct call *call))
{
    static const struct http_request_events events = {.on_abort = free_waiter};

    struct waiter *waiter = xmalloc(sizeof *waiter);
    *waiter = (struct waiter){.revision = revision, .handler = handler, .call = *call};
    waiter->call.namespace = call->namespace ? xstrdup(call->namespace) : NULL;
    waiter->call.name = call->name ? xstrdup(call->name) : NULL;
    waiter->call.item = call->item ? xstrdup(call->item) : NULL;
    waiter->call.has_waited = true;
    list_append(&post->waiting, &waiter->node);
    http_request_listen(call->request, &events, waiter);
}

/* What happens in the store and in the queue */

static void on_directory_load(void *arg)
{
    struct post *post = arg;
    dispatch_review_all(post->dispatch);
    sorter_review_all(post->sorter);
}

static void on_trigger_change(struct slice namespace, struct slice name, void *arg)
{
    struct post *post = arg;
    dispatch_review(post->dispatch, namespace, name);
    const struct directory_trigger *trigger = directory_trigger(post->directory, namespace, name);
    if (trigger)
        sorter_review(post->sorter, trigger);
}

static void on_trigger_removal(const struct directory_trigger *trigger, void *arg)
{
    struct post *post = arg;
    AUTO_FREE char *log = address_of_log(trigger->namespace, trigger->name, trigger->uid);
    sorter_add(post->sorter, log);
}

static void on_mailbox_change(const struct queue_change *change, void *arg)
{
    struct post *post = arg;
    if (address_parse(change->mailbox).kind != ADDRESS_TOPIC)
        dispatch_note(post->dispatch, change);
    else if (change->due + change->delayed > 0 && directory_revision(post->directory) >= 0)
        sorter_add(post->sorter, change->mailbox);
}

/* Opening: first what the queue holds is surveyed, and then the directory says what to do with it.
 */

static const struct queue_query surveys[] = {
    {QUEUE_MAILBOXES, ADDRESS_CALLS_PREFIX},
    {QUEUE_MAILBOXES, ADDRESS_LANE_PREFIX},
    {QUEUE_LOGS},
};

static void survey(void *arg);

static void on_surveyed(struct queue_result *result, void *arg)
{
    static const struct directory_events events = {on_directory_load, on_trigger_change,
                                                   on_trigger_removal, on_progress};
    struct post *post = arg;
    if (result->code < 0) {
        if (!post->has_failed)
            log_error("cannot open the queue: %s", result->error.message);
        post->has_failed = true;
        on_progress(result->code, &result->error, post);
        timer_start(post->retry, SECOND_MS);
        return;
    }

    for (size_t i = 0; i < result->count; i++) {
        const struct queue_entry *entry = &result->entries[i];
        if (surveys[post->surveying].question == QUEUE_LOGS)
            sorter_add(post->sorter, entry->name);
        else
            on_mailbox_change(&(struct queue_change){entry->name, entry->due, entry->delayed},
                              post);
    }
    replace_string(&post->surveyed, result->more ? result->entries[result->count - 1].name : NULL);
    if (result->more || ++post->surveying < ARRAY_LEN(surveys))
        survey(post);
    else
        post->directory =
            directory_start(post->controller->role->loop, post->controller->store, &events, post);
}

static void survey(void *arg)
{
    struct post *post = arg;
    if (!post->queue)
        return;
    struct queue_query query = surveys[post->surveying];
    query.after_name = post->surveyed;
    queue_read(post->queue, &query, on_surveyed, post);
}

static void on_fenced(void *arg)
{
    struct post *post = arg;
    struct controller *controller = post->controller;
    if (controller->leader && leader_is_us(controller->leader))
        departure_hasten(controller);
}

int post_open(struct controller *controller, struct error *err)
{
    if (controller->post)
        return 0;
    const struct role *role = controller->role;
    AUTO_FREE struct post *post = xcalloc(1, sizeof *post);
    struct queue_options options = {
        .url = controller->role->queue_url,
        .capacity = role->settings.max_queue,
        .retention_ms = role->settings.result_retention_ms,
        .on_change = on_mailbox_change,
        .on_fenced = on_fenced,
        .arg = post,
    };
    int r = queue_open(role->loop, &options, &post->queue, err);
    if (r < 0)
        return r;

    post->controller = controller;
    post->dispatch = dispatch_new(post);
    post->sorter = sorter_new(post);
    post->retry = timer_new(role->loop, survey, post);
    survey(post);
    controller->post = take_ptr(&post);
    return 0;
}

void post_resume(struct controller *controller)
{
    struct error err;
    const struct role *role = controller->role;
    if ((role->in_cluster || queue_exists(role->queue_url)) && post_open(controller, &err) < 0)
        log_error("cannot open the queue: %s", err.message);
}

bool post_close(struct post *post)
{
    if (!post || !post->queue)
        return true;
    if (post->waiting.first || !queue_wind_down(post->queue))
        return false;
    queue_close(take_ptr(&post->queue));
    return true;
}

void post_let_go(struct post *post)
{
    if (post && post->queue)
        queue_wind_down(post->queue);
}

bool post_is_ready(const struct call *call, void (*handler)(const struct call *call))
{
    struct controller *controller = call->controller;
    struct error err;
    int r = post_open(controller, &err);
    if (r < 0) {
        call_refuse(call->request, shortage_is_cause(r) ? 503 : 500, err.message, NULL);
        return false;
    }
    if (directory_is_held(controller->post->directory)) {
        call_refuse(call->request, 503, DIRECTORY_HELD, NULL);
        return false;
    }

    bool is_shared = controller->role->in_cluster;
    int64_t revision =
        is_shared ? REVISION_UNASKED : transactions_last_revision(controller->transactions);
    if (call->has_waited || directory_revision(controller->post->directory) >= revision)
        return true;
    hold_call(controller->post, call, revision, handler);
    if (is_shared)
        ask_for_revision(controller->post);
    return false;
}

int post_find_trigger(struct post *post, const char *namespace, const char *name,
                      const struct directory_trigger **ret, struct error *err)
{
    const struct directory_trigger *trigger =
        directory_trigger(post->directory, slice_of(namespace), slice_of(name));
    if (trigger) {
        *ret = trigger;
        return 0;
    }
    if (!directory_has_route(post->directory, namespace, name))
        return lookup_report_missing(&kinds[KIND_TRIGGER], namespace, name, err);
    return error_say(err, -EINVAL,
                     "trigger %s is of type http, which has no events or history; send a request "
                     "to its route, or call its function",
                     name);
}
