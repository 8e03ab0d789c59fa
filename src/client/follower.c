#include "client/follower.h"

#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "metrics/registry.h"

enum {
    PAGE_SIZE = 500,
    FIRST_RETRY_MS = 50,
    LAST_RETRY_MS = 250,
    FAILURES_WORTH_A_WORD = 10, /* fewer are a controller that restarts */
};

/* An object that has been reported. Its key is "KIND/NAMESPACE/NAME". */
struct known {
    int64_t version;
    uint64_t listing; /* the last one that showed it */
    char uid[];
};

struct follower {
    struct client *client;
    const char *kinds, *member;
    const struct follower_events *events;
    void *arg;

    struct map known;
    uint64_t listing; /* counts the lists begun */
    int64_t version;  /* every change up to this one has been reported */
    bool current;     /* a list is complete, so a watch may go on from version */
    bool announced;

    struct client_call *watch; /* or NULL */
    struct timer *retry;
    int64_t failures; /* in a row */

    int64_t sync; /* the latest that it was asked to confirm */
    struct timer *repeat;
};

static void request_page(struct follower *follower, const char *cursor);
static void watch(struct follower *follower);

/* Versions are opaque to users, but every store counts them upwards. */
static int64_t version_at(const json_t *root, const char *path)
{
    int64_t version = 0;
    text_parse_number(slice_of(json_text_at(root, path, "")), &version);
    return version;
}

static char *key_of(const json_t *object)
{
    return xasprintf("%s/%s/%s", json_text_at(object, "kind", ""),
                     json_text_at(object, "metadata.namespace", ""),
                     json_text_at(object, "metadata.name", ""));
}

static void forget(struct follower *follower, const char *key)
{
    AUTO_FREE char *parts = xstrdup(key);
    free(map_remove(&follower->known, slice_of(parts)));

    char *name = parts;
    const char *kind = strsep(&name, "/");
    const char *namespace = strsep(&name, "/");
    follower->events->remove(kind, namespace, name, follower->arg);
}

static void learn(struct follower *follower, const char *key, json_t *object)
{
    const char *uid = json_text_at(object, "metadata.uid", "");
    int64_t version = version_at(object, "metadata.resourceVersion");

    struct known *known = map_get(&follower->known, slice_of(key));
    if (known && !text_equal(known->uid, uid)) {
        forget(follower, key);
        known = NULL;
    }
    bool changed = !known || known->version != version;
    if (!known) {
        known = xmalloc(sizeof *known + strlen(uid) + 1);
        memcpy(known->uid, uid, strlen(uid) + 1);
        map_put(&follower->known, slice_of(key), known);
    }
    known->version = version;
    known->listing = follower->listing;
    if (changed)
        follower->events->put(object, follower->arg);
}

static void resume(void *arg)
{
    struct follower *follower = arg;
    if (follower->current) {
        watch(follower);
        return;
    }
    follower->listing++;
    follower->version = -1;
    request_page(follower, "");
}

static void retry_later(struct follower *follower, const struct client_reply *reply)
{
    follower->failures++;
    if (follower->failures == FAILURES_WORTH_A_WORD)
        log_warning("cannot follow %s, and will keep trying: %s", follower->kinds,
                    reply->result < 0 ? reply->error.message : "the watch keeps ending");
    timer_start(follower->retry, MIN(FIRST_RETRY_MS * follower->failures, LAST_RETRY_MS));
}

static void finish_listing(struct follower *follower)
{
    MAP_FOR_EACH(entry, &follower->known) {
        const struct known *known = entry->value;
        if (known->listing != follower->listing)
            forget(follower, entry->key);
    }
    follower->current = true;
    if (!follower->announced && follower->events->listed)
        follower->events->listed(follower->arg);
    follower->announced = true;
    watch(follower);
}

static void on_page(const struct client_reply *reply, void *arg)
{
    struct follower *follower = arg;
    const json_t *items = json_at(reply->json, "items");
    if (reply->result < 0 || !json_is_array(items)) {
        retry_later(follower, reply);
        return;
    }
    /* Watching from the first page's version catches what changes while the others are read. */
    if (follower->version < 0)
        follower->version = version_at(reply->json, "metadata.resourceVersion");

    size_t i;
    json_t *object;
    json_array_foreach(items, i, object) {
        AUTO_FREE char *key = key_of(object);
        learn(follower, key, object);
    }
    const char *cursor = json_text_at(reply->json, "metadata.continue", "");
    if (*cursor)
        request_page(follower, cursor);
    else
        finish_listing(follower);
}

static void start_path(const struct follower *follower, struct buffer *path)
{
    buffer_printf(path, "/v1/objects?kinds=%s", follower->kinds);
    client_add_parameter(path, "member", follower->member);
}

static void request_page(struct follower *follower, const char *cursor)
{
    AUTO_BUFFER struct buffer path = {0};
    start_path(follower, &path);
    buffer_printf(&path, "&limit=%d", PAGE_SIZE);
    client_add_parameter(&path, "continue", cursor);
    struct client_request request = {.path = buffer_string(&path), .urgent = true};
    client_send(follower->client, &request, on_page, follower);
}

/* A controller that leaves may take an acknowledgement with it, and only a heartbeat asks again. */
static void on_acknowledged(const struct client_reply *reply, void *arg)
{
    struct follower *follower = arg;
    bool is_worth_repeating = reply->result < 0 && (reply->status == 0 || reply->status >= 500);
    if (is_worth_repeating && follower->failures == 0)
        timer_start_by(follower->repeat, LAST_RETRY_MS);
}

static void acknowledge(void *arg)
{
    struct follower *follower = arg;
    AUTO_FREE char *path = xasprintf("/v1/members/%s/ack", follower->member);
    AUTO_JSON json_t *body = json_pack("{sI}", "sync", (json_int_t)follower->sync);
    struct client_request request = {.method = "POST", .path = path, .json = body, .urgent = true};
    client_send(follower->client, &request, on_acknowledged, follower);
}

static void apply_change(struct follower *follower, json_t *object, bool deleted)
{
    AUTO_FREE char *key = key_of(object);
    const struct known *known = map_get(&follower->known, slice_of(key));
    int64_t version = version_at(object, "metadata.resourceVersion");
    follower->version = MAX(follower->version, version);

    if (known && known->version > version)
        return; /* A late page of the list has already shown what came after. */
    if (!deleted)
        learn(follower, key, object);
    else if (known)
        forget(follower, key);
}

struct report_order {
    struct follower *follower;
    int64_t ticket;
};

/* If this is lost, the scrape shows the process as down, and the next asks again. */
static void send_report(struct metrics_report *report, void *arg)
{
    AUTO_FREE struct report_order *order = arg;
    struct follower *follower = order->follower;
    AUTO_BUFFER struct buffer rows = {0};
    metrics_report_pack(report, &rows);
    metrics_report_free(report);

    AUTO_FREE char *path =
        xasprintf("/v1/members/%s/metrics?ticket=%jd", follower->member, (intmax_t)order->ticket);
    struct client_request request = {
        .method = "POST",
        .path = path,
        .body = slice_of(buffer_string(&rows)),
        .content_type = "text/tab-separated-values",
        .urgent = true,
    };
    client_send(follower->client, &request, NULL, NULL);
}

static void gather_report(struct follower *follower, const json_t *event)
{
    struct report_order *order = xmalloc(sizeof *order);
    *order = (struct report_order){follower, json_int_at(event, "ticket", 0)};
    metrics_gather(client_loop(follower->client), json_text_at(event, "namespace", NULL),
                   send_report, order);
}

static int on_event(json_t *event, void *arg)
{
    struct follower *follower = arg;
    follower->failures = 0;

    json_t *object = json_at(event, "object");
    if (object)
        apply_change(follower, object, text_equal(json_text_at(event, "type", ""), "DELETED"));
    else
        follower->version = MAX(follower->version, version_at(event, "resourceVersion"));

    if (text_equal(json_text_at(event, "type", NULL), "REPORT"))
        gather_report(follower, event);

    json_t *sync = json_at(event, "sync");
    if (sync) {
        follower->sync = json_integer_value(sync);
        acknowledge(follower);
    }
    return 0;
}

static void on_watch_ended(const struct client_reply *reply, void *arg)
{
    struct follower *follower = arg;
    follower->watch = NULL;
    if (reply->status >= 400 && reply->status < 500)
        follower->current = false;
    retry_later(follower, reply);
}

static void watch(struct follower *follower)
{
    AUTO_BUFFER struct buffer path = {0};
    start_path(follower, &path);
    buffer_printf(&path, "&watch=true&resourceVersion=%jd", (intmax_t)follower->version);

    /* A header, since a controller of an earlier release refuses a parameter that it lacks. */
    bool reports = follower->member && metrics_role();
    AUTO_FREE char *offer = reports ? xasprintf("Kaon-Reports: %s", metrics_role()) : NULL;
    struct client_request request = {
        .path = buffer_string(&path),
        .headers = (const char *const[]){offer, NULL},
        .urgent = true,
        .on_message = on_event,
    };
    follower->watch = client_send(follower->client, &request, on_watch_ended, follower);
}

void follower_rename(struct follower *follower, const char *member)
{
    follower->member = member;
    if (follower->watch) {
        client_cancel(follower->watch);
        watch(follower);
    }
}

struct follower *follower_start(struct client *client, const char *kinds, const char *member,
                                const struct follower_events *events, void *arg)
{
    struct follower *follower = xmalloc(sizeof *follower);
    *follower = (struct follower){
        .client = client,
        .kinds = kinds,
        .member = member,
        .events = events,
        .arg = arg,
        .retry = timer_new(client_loop(client), resume, follower),
        .repeat = timer_new(client_loop(client), acknowledge, follower),
    };
    resume(follower);
    return follower;
}
