#include "controller/watch.h"

#include <inttypes.h>

#include "controller/feed.h"
#include "controller/layout.h"
#include "controller/members.h"
#include "controller/scope.h"
#include "controller/scrape.h"

struct watch {
    struct reply reply;
    struct feed_reader subscription;
    struct scope scope;
    struct reporter reporter;
    int64_t asked; /* the last revision that the member was asked to confirm */
};

static bool owes_confirmation(const struct watch *watch)
{
    return watch->scope.member && member_is_awaited(watch->scope.member);
}

static void send_bookmark(struct reply *reply)
{
    struct watch *watch = CONTAINER_OF(reply, struct watch, reply);
    feed_catch_up(reply->controller->feed, &watch->subscription);
    int64_t seen = watch->subscription.seen;
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "{\"type\":\"BOOKMARK\",\"resourceVersion\":\"%" PRId64 "\"", seen);
    if (owes_confirmation(watch)) {
        buffer_printf(&line, ",\"sync\":%" PRId64, seen);
        watch->asked = seen;
    }
    buffer_append(&line, SLICE("}\n"));
    reply_write(reply, buffer_slice(&line));
}

/* To a watcher with a selector, an object comes and goes as its labels start and cease to match. */
static void append_change(struct buffer *out, const struct scope *scope,
                          const struct store_entry *change)
{
    if (scope_find(scope, change->key) < 0)
        return;
    bool was = scope_selects(scope, change->previous);
    bool is = scope_selects(scope, change->value);
    if (!was && !is)
        return;

    const char *type = was ? "MODIFIED" : "ADDED";
    buffer_printf(out, "{\"type\":\"%s\",\"object\":", is ? type : "DELETED");
    layout_present(out, is ? change->value : change->previous, change->revision);
    buffer_append(out, SLICE("}\n"));
}

static void on_changes(struct store_result *result, void *arg)
{
    struct watch *watch = arg;
    if (result->code == -ERANGE)
        error_say(&result->error, 0, "%s; list again, and watch from that list's resourceVersion",
                  result->error.message);
    if (!reply_resume(&watch->reply, result->code, &result->error))
        return;

    AUTO_BUFFER struct buffer out = {0};
    for (size_t i = 0; i < result->page.count; i++)
        append_change(&out, &watch->scope, &result->page.entries[i]);
    watch->subscription.seen = result->page.revision;
    reply_write(&watch->reply, buffer_slice(&out));
    reply_pump(&watch->reply);
}

static const char *prefix_of(const struct scope *scope)
{
    return scope->prefix_count == 1 ? scope->prefixes[0] : LAYOUT_OBJECTS;
}

static bool fetch_changes(struct reply *reply)
{
    struct watch *watch = CONTAINER_OF(reply, struct watch, reply);
    struct store *store = reply->controller->store;

    if (watch->subscription.seen < 0) {
        store_read(store, &(struct store_range){.key = LAYOUT_NOTHING}, on_changes, watch);
        return true;
    }
    if (reply->begun && owes_confirmation(watch) && watch->asked < watch->subscription.seen)
        send_bookmark(reply);
    if (reply->begun && feed_catch_up(reply->controller->feed, &watch->subscription))
        return false;

    struct store_watch wanted = {prefix_of(&watch->scope), watch->subscription.seen};
    store_watch(store, &wanted, on_changes, watch);
    return true;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct watch *watch = CONTAINER_OF(reply, struct watch, reply);
    feed_unsubscribe(reply->controller->feed, &watch->subscription);
    reporter_leave(&watch->reporter);
    scope_release(&watch->scope);
}

void watch_start(const struct call *call)
{
    static const struct reply_type changes_only = {"application/x-ndjson", fetch_changes, release,
                                                   .is_open_ended = true};
    static const struct reply_type with_bookmarks = {"application/x-ndjson", fetch_changes, release,
                                                     send_bookmark, .is_open_ended = true};

    int64_t after = -1;
    bool bookmarks = false;
    struct scope scope;
    if (!call_number(call, "resourceVersion", &after) ||
        !call_flag(call, "bookmarks", &bookmarks) || !scope_read(call, &scope))
        return;

    struct watch *watch = xmalloc(sizeof *watch);
    *watch = (struct watch){
        .subscription = {.reply = &watch->reply, .seen = after},
        .scope = scope,
        .asked = -1,
    };
    /* A member confirms revisions whatever changed in them. */
    feed_subscribe(call->controller->feed, &watch->subscription,
                   scope.member ? NULL : prefix_of(&scope));
    reporter_join(&watch->reporter, &watch->reply, call);
    reply_start(&watch->reply, bookmarks || scope.member ? &with_bookmarks : &changes_only, call);
}
