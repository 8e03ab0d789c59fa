#include "controller/feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/timer.h"
#include "controller/layout.h"
#include "controller/logs.h"
#include "controller/staffing.h"
#include "controller/usage_keeper.h"

struct audience {
    struct list_node node; /* in stirred, or in none */
    char *folder;          /* its readers' prefix, up to the last slash */
    struct list readers;
    int64_t quiet_since; /* nothing in the folder has changed from then to the feed's revision */
};

struct feed {
    struct controller *controller;
    int64_t revision;
    struct list readers;  /* that are in no audience */
    struct map audiences; /* by folder */
    struct list stirred;  /* the audiences that are about to be woken */
    struct timer *retry;
    bool is_failing;
};

static void on_changes(struct store_result *result, void *arg);
static void start_over(void *arg);

/* Readers */

void feed_subscribe(struct feed *feed, struct feed_reader *reader, const char *prefix)
{
    if (!prefix) {
        list_append(&feed->readers, &reader->node);
        return;
    }
    const char *last_slash = strrchr(prefix, '/');
    struct slice folder = {prefix, (size_t)(last_slash + 1 - prefix)};
    struct audience *audience = map_get(&feed->audiences, folder);
    if (!audience) {
        audience = xcalloc(1, sizeof *audience);
        audience->folder = xstrndup(folder.data, folder.length);
        audience->quiet_since = feed->revision;
        map_put(&feed->audiences, folder, audience);
    }
    reader->audience = audience;
    list_append(&audience->readers, &reader->node);
}

void feed_unsubscribe(struct feed *feed, struct feed_reader *reader)
{
    struct audience *audience = take_ptr(&reader->audience);
    list_remove(&reader->node);
    if (!audience || audience->readers.first)
        return;
    list_remove(&audience->node);
    map_remove(&feed->audiences, slice_of(audience->folder));
    free(audience->folder);
    free(audience);
}

bool feed_catch_up(const struct feed *feed, struct feed_reader *reader)
{
    if (reader->audience && reader->seen >= reader->audience->quiet_since)
        reader->seen = MAX(reader->seen, feed->revision);
    return reader->seen >= feed->revision;
}

static void wake(struct list *readers)
{
    LIST_FOR_EACH(reader, readers, struct feed_reader, node)
        reply_pump(reader->reply);
}

void feed_wake(struct feed *feed)
{
    wake(&feed->readers);
}

static void stir_audiences_of(struct feed *feed, const char *key)
{
    for (const char *slash = key; (slash = strchr(slash, '/')); slash++) {
        struct slice folder = {key, (size_t)(slash + 1 - key)};
        struct audience *audience = map_get(&feed->audiences, folder);
        if (audience)
            list_append(&feed->stirred, &audience->node);
    }
}

static void advance(struct feed *feed, int64_t revision)
{
    /* First, or one that has long been idle would ask for what the history no longer has. */
    LIST_FOR_EACH(audience, &feed->stirred, struct audience, node) {
        LIST_FOR_EACH(reader, &audience->readers, struct feed_reader, node)
            feed_catch_up(feed, reader);
        audience->quiet_since = revision;
    }
    feed->revision = revision;

    feed_wake(feed);
    while (feed->stirred.first) {
        struct audience *audience = LIST_FIRST(&feed->stirred, struct audience, node);
        list_remove(&audience->node);
        wake(&audience->readers);
    }
}

/* Following the store */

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
    advance(feed, result->page.revision);
    if (feed->controller->staffing)
        staffing_review(feed->controller->staffing);

    struct store_watch watch = {"", feed->revision, .wait = true};
    store_watch(feed->controller->store, &watch, on_changes, feed);
}

static void forget_function(struct controller *controller, const char *uid)
{
    if (controller->logs)
        logs_remove(controller->logs, uid);
    usage_keeper_remove(controller->usage, uid);
}

static void on_changes(struct store_result *result, void *arg)
{
    struct feed *feed = arg;
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++) {
        const struct store_entry *change = &result->page.entries[i];
        stir_audiences_of(feed, change->key);
        if (!change->value.data && slice_starts_with(slice_of(change->key), SLICE(LAYOUT_UIDS)))
            forget_function(feed->controller, change->key + strlen(LAYOUT_UIDS));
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
    struct feed *feed = arg;
    sweep_logs(result, feed);
    usage_keeper_sweep(feed->controller->usage);
    MAP_FOR_EACH(entry, &feed->audiences)
        stir_audiences_of(feed, entry->key);
    go_on(feed, result);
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
