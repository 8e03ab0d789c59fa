#include "controller/feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/layout.h"
#include "controller/logs.h"
#include "controller/staffing.h"

struct feed {
    struct controller *controller;
    int64_t revision;
    struct list readers;
    struct timer *retry;
    bool is_failing;
};

static void on_changes(struct store_result *result, void *arg);
static void start_over(void *arg);

int64_t feed_revision(const struct feed *feed)
{
    return feed->revision;
}

void feed_subscribe(struct feed *feed, struct feed_reader *reader)
{
    list_append(&feed->readers, &reader->node);
}

void feed_wake(struct feed *feed)
{
    LIST_FOR_EACH(reader, &feed->readers, struct feed_reader, node)
        reply_pump(reader->reply);
}

static void go_on(struct feed *feed, const struct store_result *result)
{
    if (result->code == -ERANGE) {
        start_over(feed);
        return;
    }
    if (result->code < 0) {
        if (!feed->is_failing)
            log_warning("cannot follow the store: %s", result->error.message);
        feed->is_failing = true;
        timer_start(feed->retry, SECOND_MS);
        return;
    }
    feed->is_failing = false;
    feed->revision = result->page.revision;
    feed_wake(feed);
    if (feed->controller->staffing)
        staffing_review(feed->controller->staffing);

    struct store_watch watch = {LAYOUT_UIDS, feed->revision, .wait = true};
    store_watch(feed->controller->store, &watch, on_changes, feed);
}

static void on_changes(struct store_result *result, void *arg)
{
    struct feed *feed = arg;
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++) {
        const struct store_entry *change = &result->page.entries[i];
        if (!change->value.data && feed->controller->logs)
            logs_remove(feed->controller->logs, change->key + strlen(LAYOUT_UIDS));
    }
    go_on(feed, result);
}

static void sweep_logs(struct store_result *result, void *arg)
{
    struct feed *feed = arg;
    if (result->code == 0 && feed->controller->logs)
        logs_keep_only(feed->controller->logs, &result->page);
}

void feed_sweep_logs(struct feed *feed)
{
    struct store_range range = {LAYOUT_UIDS, .prefix = true};
    store_read(feed->controller->store, &range, sweep_logs, feed);
}

static void on_listed(struct store_result *result, void *arg)
{
    sweep_logs(result, arg);
    go_on(arg, result);
}

/* Deletions may have gone unseen, so compare the logs with the functions that there are. */
static void start_over(void *arg)
{
    struct feed *feed = arg;
    struct store_range range = {LAYOUT_UIDS, .prefix = true};
    store_read(feed->controller->store, &range, on_listed, feed);
}

struct feed *feed_start(struct controller *controller)
{
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){
        .controller = controller,
        .retry = timer_new(controller->role->loop, start_over, feed),
    };
    start_over(feed);
    return feed;
}
