#include "controller/collector.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/collection.h"
#include "controller/layout.h"
#include "controller/leader.h"
#include "controller/reply.h"
#include "controller/transaction.h"

#define SHORTEST_REST_MS SECOND_MS
#define LEFTOVERS_REST_MS (3 * SECOND_MS)
#define LONGEST_REST_MS HOUR_MS

enum { REST_FOR_EACH_MS_OF_WORK = 20, CATCH_UP_MS = 10 };

struct collector {
    struct controller *controller;
    int64_t followed; /* the store's revision; -1 until it is known */
    struct timer *follow_again;

    struct chores chores;
    struct timer *next_pass;
    bool is_passing, is_failing;
    int64_t began_ms, rested_ms;

    struct list waiting, served;  /* requests, for the next pass and for those under way */
    struct collection_result sum; /* of the latter */
};

struct request {
    struct reply reply;
    struct list_node node;
};

static void plan_pass(struct collector *collector, int64_t delay_ms)
{
    timer_start_by(collector->next_pass, MAX(delay_ms, collector->rested_ms - clock_now_ms()));
}

/* Following */

static json_t *parse(struct slice value)
{
    struct slice object = layout_object(value);
    return value.data ? json_loadb(object.data, object.length, 0, NULL) : NULL;
}

/* A style's libraries are left to age, since the next function of that style would want them. */
static void note_let_go(struct collector *collector, struct slice previous)
{
    static const char *const paths[] = {"spec.source.digest", "status.build.digest",
                                        "status.build.dependencies.digest", "spec.data.digest"};
    AUTO_JSON json_t *object = parse(previous);
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        const char *digest = json_text_at(object, paths[i], "");
        if (!digest_is_valid(digest))
            continue;
        chores_note_let_go(&collector->chores, digest, clock_wall_ms());
        plan_pass(collector, SHORTEST_REST_MS);
    }
}

/* Only a deploy costs a function revisions: an upgrade or a restore never does. */
static void note_deploy(struct collector *collector, const char *name,
                        const struct store_entry *change)
{
    AUTO_JSON json_t *now = parse(change->value);
    int64_t latest = json_int_at(now, "status.latestRevision", 0);
    if (latest <= collector->controller->role->settings.keep_revisions)
        return;
    AUTO_JSON json_t *before = parse(change->previous);
    if (json_int_at(before, "status.latestRevision", 0) == latest)
        return;
    map_put(&collector->chores.to_thin, slice_of(name), collector);
    plan_pass(collector, SHORTEST_REST_MS);
}

static void note_change(struct collector *collector, const struct store_entry *change)
{
    const char *function = layout_name_in(change->key, KIND_FUNCTION);
    if (function)
        note_deploy(collector, function, change);
    else if (layout_name_in(change->key, KIND_CONFIG) ||
             (layout_name_in(change->key, KIND_REVISION) && !change->value.data))
        note_let_go(collector, change->previous);
}

static void follow(void *arg);

static void on_changes(struct store_result *result, void *arg)
{
    struct collector *collector = arg;
    if (result->code == -ERANGE)
        collector->followed = -1; /* What was let go of meanwhile ages like an upload. */
    if (result->code < 0) {
        timer_start(collector->follow_again, SECOND_MS);
        return;
    }
    for (size_t i = 0; i < result->page.count; i++)
        if (result->page.entries[i].previous.data)
            note_change(collector, &result->page.entries[i]);
    collector->followed = result->page.revision;
    follow(collector);
}

static void follow(void *arg)
{
    struct collector *collector = arg;
    struct store *store = collector->controller->store;
    struct store_watch watch = {LAYOUT_OBJECTS, collector->followed, .wait = true};
    if (collector->followed < 0)
        store_read(store, &(struct store_range){LAYOUT_NOTHING}, on_changes, collector);
    else
        store_watch(store, &watch, on_changes, collector);
}

/* Passes */

static void answer_requests(struct collector *collector, const struct collection_result *last)
{
    const struct collection_result *sum = &collector->sum;
    AUTO_JSON json_t *body =
        json_pack("{sI sI sI}", "revisions", (json_int_t)sum->revisions, "bundles",
                  (json_int_t)sum->bundles, "bytes", (json_int_t)sum->bytes);
    LIST_FOR_EACH(request, &collector->served, struct request, node)
        if (reply_resume(&request->reply, last->code, &last->error))
            call_answer(reply_detach(&request->reply), 200, body, NULL);
    collector->sum = (struct collection_result){0};
}

static void on_passed(const struct collection_result *result, void *arg)
{
    struct collector *collector = arg;
    if (result->code < 0 && result->code != -EBUSY && !collector->is_failing)
        log_warning("old revisions and bundles are not collected: %s", result->error.message);
    collector->is_failing = result->code < 0;
    collector->is_passing = false;

    collector->sum.revisions += result->revisions;
    collector->sum.bundles += result->bundles;
    collector->sum.bytes += result->bytes;
    /* The bundles of those revisions go in the next. */
    if (result->code < 0 || result->revisions == 0 || !collector->served.first)
        answer_requests(collector, result);

    int64_t now_ms = clock_now_ms();
    bool is_awaited = collector->served.first || collector->waiting.first;
    collector->rested_ms =
        now_ms + (is_awaited ? 0 : (now_ms - collector->began_ms) * REST_FOR_EACH_MS_OF_WORK);
    timer_stop(collector->next_pass);
    if (is_awaited || result->revisions)
        plan_pass(collector, CATCH_UP_MS);
    else if (result->code < 0 || map_size(&collector->chores.let_go) ||
             map_size(&collector->chores.to_thin))
        plan_pass(collector, LEFTOVERS_REST_MS);
    else
        plan_pass(collector, LONGEST_REST_MS);
}

static void start_pass(void *arg)
{
    struct collector *collector = arg;
    struct controller *controller = collector->controller;
    bool is_awaited = collector->served.first || collector->waiting.first;
    bool is_ours = leader_is_us(controller->leader) && !controller->is_leaving;
    if (collector->is_passing)
        return;
    /* The leader has seen the same changes, and ours would pile up for as long as it leads. */
    if (!is_ours && !is_awaited) {
        chores_release(&collector->chores);
        plan_pass(collector, LONGEST_REST_MS);
        return;
    }

    /* Whoever asks expects what they have just deleted to count. */
    bool is_behind = collector->followed < transactions_last_revision(controller->transactions);
    if (is_awaited && is_behind && clock_now_ms() < collector->rested_ms + SECOND_MS) {
        timer_start(collector->next_pass, CATCH_UP_MS);
        return;
    }
    LIST_FOR_EACH(request, &collector->waiting, struct request, node) {
        list_remove(&request->node);
        list_append(&collector->served, &request->node);
        collector->chores.thin_all = true;
    }
    collector->is_passing = true;
    collector->began_ms = clock_now_ms();
    collection_start(controller, &collector->chores, on_passed, collector);
}

struct collector *collector_start(struct controller *controller)
{
    struct collector *collector = xmalloc(sizeof *collector);
    *collector = (struct collector){
        .controller = controller,
        .followed = -1,
        .follow_again = timer_new(controller->role->loop, follow, collector),
        .next_pass = timer_new(controller->role->loop, start_pass, collector),
    };
    follow(collector);
    plan_pass(collector, 10 * MINUTE_MS);
    return collector;
}

bool collector_is_passing(const struct collector *collector)
{
    return collector->is_passing;
}

/* Requests */

static bool await_pass(struct reply *reply)
{
    struct collector *collector = reply->controller->collector;
    list_append(&collector->waiting, &CONTAINER_OF(reply, struct request, reply)->node);
    collector->rested_ms = clock_now_ms();
    plan_pass(collector, 0);
    return true;
}

static void release_request(struct reply *reply)
{
    AUTO_FREE struct request *request = CONTAINER_OF(reply, struct request, reply);
    list_remove(&request->node);
}

void collector_run_now(const struct call *call)
{
    static const struct reply_type type = {.fetch = await_pass, .release = release_request};
    struct request *request = xcalloc(1, sizeof *request);
    reply_start(&request->reply, &type, call);
}
