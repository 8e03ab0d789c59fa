#include "controller/members.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/timer.h"
#include "base/units.h"
#include "controller/feed.h"
#include "controller/layout.h"

#define GRACE_MS (2 * SECOND_MS) /* for a member that has gone to come back */
#define LONGEST_SYNC_MS (10 * SECOND_MS)

enum { REVIEW_MS = 50 };

struct members {
    struct controller *controller;
    struct map by_name;
    int64_t wanted;      /* the highest revision that a sync has asked for */
    int64_t all_here_ms; /* in a cluster: before then, some may not have found us yet */
    struct list syncs;
    struct timer *review; /* runs only while syncs wait */
};

struct member {
    struct members *members;
    int open_requests;
    int64_t last_seen_ms;
    int64_t confirmed;
    bool dismissed;
};

struct sync {
    struct reply reply;
    struct list_node node;
    int64_t revision;
    int64_t deadline_ms;
};

static bool is_live(const struct member *member, int64_t now_ms)
{
    return member->open_requests > 0 || now_ms - member->last_seen_ms < GRACE_MS;
}

/* Each pod has a name of its own, so most that have gone never come back. */
static void forget_the_gone(struct members *members)
{
    int64_t now_ms = clock_now_ms();
    MAP_FOR_EACH(entry, &members->by_name) {
        if (is_live(entry->value, now_ms))
            continue;
        AUTO_FREE char *name = xstrdup(entry->key);
        free(map_remove(&members->by_name, slice_of(name)));
    }
}

struct member *members_enter(struct members *members, const char *name)
{
    struct member *member = map_get(&members->by_name, slice_of(name));
    if (!member) {
        if (members->controller->role->in_cluster)
            forget_the_gone(members);
        member = xmalloc(sizeof *member);
        *member = (struct member){.members = members, .confirmed = -1};
        map_put(&members->by_name, slice_of(name), member);
    }
    member->open_requests++;
    return member;
}

void member_leave(struct member *member)
{
    member->open_requests--;
    member->last_seen_ms = clock_now_ms();
}

void members_dismiss(struct members *members, const char *name)
{
    struct member *member = map_get(&members->by_name, slice_of(name));
    if (member)
        member->dismissed = true;
}

bool members_has_dismissed(const struct members *members, const char *name)
{
    const struct member *member = map_get(&members->by_name, slice_of(name));
    return member && member->dismissed;
}

void member_start_over(struct member *member)
{
    member->dismissed = false;
    member->confirmed = -1;
}

bool member_is_awaited(const struct member *member)
{
    return member->confirmed < member->members->wanted;
}

/* The name of a live member that has not confirmed revision, or NULL. */
static const char *find_laggard(const struct members *members, int64_t revision, int64_t now_ms)
{
    MAP_FOR_EACH(entry, &members->by_name) {
        const struct member *member = entry->value;
        if (is_live(member, now_ms) && !member->dismissed && member->confirmed < revision)
            return entry->key;
    }
    return NULL;
}

static void review_syncs(void *arg)
{
    struct members *members = arg;
    int64_t now_ms = clock_now_ms();

    LIST_FOR_EACH(sync, &members->syncs, struct sync, node) {
        const char *laggard = find_laggard(members, sync->revision, now_ms);
        if (!laggard && now_ms >= members->all_here_ms)
            call_answer_empty(reply_detach(&sync->reply));
        else if (laggard && now_ms >= sync->deadline_ms)
            http_respond_problem(reply_detach(&sync->reply), 504,
                                 "the change is stored, but %s has not taken it up within %s",
                                 laggard, duration_format(LONGEST_SYNC_MS).text);
    }
    if (members->syncs.first)
        timer_start(members->review, REVIEW_MS);
}

struct members *members_new(struct controller *controller)
{
    struct members *members = xmalloc(sizeof *members);
    *members = (struct members){
        .controller = controller,
        .wanted = -1,
        .review = timer_new(controller->role->loop, review_syncs, members),
    };
    if (controller->role->in_cluster) {
        members->all_here_ms = clock_now_ms() + GRACE_MS;
        return members;
    }
    member_leave(members_enter(members, "executor"));
    for (int64_t i = 0; i < controller->role->settings.routers; i++) {
        AUTO_FREE char *name = xasprintf("router-%" PRId64, i);
        member_leave(members_enter(members, name));
    }
    return members;
}

static void on_revision(struct store_result *result, void *arg)
{
    struct sync *sync = arg;
    struct members *members = sync->reply.controller->members;
    if (!reply_resume(&sync->reply, result->code, &result->error))
        return;

    sync->revision = result->page.revision;
    list_append(&members->syncs, &sync->node);
    members->wanted = MAX(members->wanted, sync->revision);
    feed_wake(members->controller->feed);
    review_syncs(members);
}

static bool fetch_revision(struct reply *reply)
{
    struct sync *sync = CONTAINER_OF(reply, struct sync, reply);
    if (sync->node.owner)
        return false;
    struct store_range range = {.key = LAYOUT_NOTHING};
    store_read(reply->controller->store, &range, on_revision, sync);
    return true;
}

static void release_sync(struct reply *reply)
{
    AUTO_FREE struct sync *sync = CONTAINER_OF(reply, struct sync, reply);
    list_remove(&sync->node);
}

void members_sync(const struct call *call)
{
    static const struct reply_type type = {
        .fetch = fetch_revision, .release = release_sync, .is_open_ended = true};

    struct sync *sync = xmalloc(sizeof *sync);
    *sync = (struct sync){.deadline_ms = clock_now_ms() + LONGEST_SYNC_MS};
    reply_start(&sync->reply, &type, call);
}

void members_list(const struct call *call)
{
    const struct members *members = call->controller->members;
    int64_t now_ms = clock_now_ms();
    json_t *names = json_array();
    MAP_FOR_EACH(entry, &members->by_name)
        if (is_live(entry->value, now_ms))
            json_array_append_new(names, json_string(entry->key));
    AUTO_JSON json_t *body =
        json_pack("{so sb}", "items", names, "complete", now_ms >= members->all_here_ms);
    call_answer(call->request, 200, body, NULL);
}

void members_acknowledge(const struct call *call)
{
    AUTO_JSON json_t *body = NULL;
    if (!call_json(call, &body))
        return;
    if (!json_is_integer(json_at(body, "sync"))) {
        call_refuse(call->request, 422, "sync: must be the number from a bookmark", "sync");
        return;
    }

    struct members *members = call->controller->members;
    struct member *member = members_enter(members, call->name);
    member->confirmed = MAX(member->confirmed, json_int_at(body, "sync", 0));
    member_leave(member);
    call_answer_empty(call->request);
    review_syncs(members);
}
