#include "kube/tracker.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"

#define PAGE_SIZE "200"
#define FIRST_RETRY_MS ((int64_t)200)
#define LONGEST_RETRY_MS (10 * SECOND_MS)
#define LIST_TIMEOUT_MS (70 * SECOND_MS) /* Kubernetes gives up after 60 s, and says why. */

/* Nothing is promised on a quiet watch but that the server ends it when asked to. So watches are
 * short, and one that outlasts its term in silence has lost its connection. */
#define WATCH_TERM_MS (40 * SECOND_MS)
#define WATCH_GRACE_MS (10 * SECOND_MS)
#define HEALTHY_WATCH_MS SECOND_MS /* one that ends sooner counts as a failure */

struct tracker {
    struct kube *kube;
    char *path;
    char *version;   /* NULL when a list is due */
    char *next_page; /* the continue token of a list under way */
    char *trouble;
    bool held, has_watched;

    struct client_call *call;
    struct timer *retry;
    int64_t failures;
    int64_t asked_delay_ms; /* by the last refusal */
    int watch_status;       /* 0 until the reply's head has come */
    int64_t watch_began_ms;

    const struct tracker_events *events;
    void *arg;
};

static void set_trouble(struct tracker *tracker, const char *trouble)
{
    if (text_equal(tracker->trouble, trouble))
        return;
    replace_string(&tracker->trouble, trouble);
    tracker->events->troubled(tracker->arg);
}

static void retry_later(struct tracker *tracker)
{
    int64_t delay_ms = backoff_delay(FIRST_RETRY_MS, LONGEST_RETRY_MS, ++tracker->failures);
    timer_start(tracker->retry, MAX(delay_ms, tracker->asked_delay_ms));
    tracker->asked_delay_ms = 0;
}

/* The items of a list lack the kind that those of a watch have. */
static void name_kind(json_t *item, const json_t *list)
{
    struct slice kind = slice_of(json_text_at(list, "kind", ""));
    if (json_object_get(item, "kind") || kind.length <= strlen("List"))
        return;
    kind.length -= strlen("List");
    json_object_set_new(item, "kind", json_text(kind));
    json_object_set(item, "apiVersion", json_object_get(list, "apiVersion"));
}

static void on_page(const struct client_reply *reply, void *arg)
{
    struct tracker *tracker = arg;
    tracker->call = NULL;
    const char *version = json_text_at(reply->json, "metadata.resourceVersion", "");
    if (reply->result < 0 || !*version) {
        tracker->asked_delay_ms = client_retry_after_ms(reply->headers);
        retry_later(tracker);
        if (reply->status == 410 && tracker->next_page)
            replace_string(&tracker->next_page, NULL);
        else
            set_trouble(tracker,
                        reply->result < 0 ? reply->error.message : "the reply is not a list");
        return;
    }

    if (!tracker->next_page)
        tracker->events->listing(tracker->arg);
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(reply->json, "items"), i, item) {
        name_kind(item, reply->json);
        tracker->events->item(item, tracker->arg);
    }

    const char *next_page = json_text_at(reply->json, "metadata.continue", "");
    replace_string(&tracker->next_page, *next_page ? next_page : NULL);
    timer_start(tracker->retry, 0);
    if (!tracker->next_page) {
        replace_string(&tracker->version, version);
        tracker->events->listed(tracker->arg);
    }
}

static void ask_for_page(struct tracker *tracker)
{
    AUTO_BUFFER struct buffer path = {0};
    buffer_append(&path, slice_of(tracker->path));
    client_add_parameter(&path, "limit", PAGE_SIZE);
    client_add_parameter(&path, "continue", tracker->next_page);
    struct client_request request = {.path = buffer_string(&path), .timeout_ms = LIST_TIMEOUT_MS};
    tracker->call = kube_send(tracker->kube, &request, on_page, tracker);
}

/* Whether a Status says that our version is too old for the server, or from its future. */
static bool version_is_unusable(const json_t *status)
{
    size_t i;
    json_t *cause;
    json_array_foreach(json_at(status, "details.causes"), i, cause)
        if (text_equal(json_text_at(cause, "reason", NULL), "ResourceVersionTooLarge"))
            return true;
    return json_int_at(status, "code", 0) == 410;
}

static void take_refusal(struct tracker *tracker, const json_t *status)
{
    client_cancel(take_ptr(&tracker->call));
    retry_later(tracker);
    if (version_is_unusable(status))
        replace_string(&tracker->version, NULL);
    else
        set_trouble(tracker, json_text_at(status, "message", "the watch was refused"));
}

static int on_watch_message(json_t *message, void *arg)
{
    static const char *const changes[] = {
        [TRACKER_ADDED] = "ADDED",
        [TRACKER_MODIFIED] = "MODIFIED",
        [TRACKER_DELETED] = "DELETED",
    };
    struct tracker *tracker = arg;
    const char *type = json_text_at(message, "type", "");
    json_t *object = json_object_get(message, "object");
    if (tracker->watch_status != 200 || text_equal(type, "ERROR")) {
        take_refusal(tracker, object ? object : message);
        return 0;
    }

    const char *version = json_text_at(object, "metadata.resourceVersion", "");
    if (!*version)
        return -EBADMSG;
    replace_string(&tracker->version, version);
    tracker->failures = 0;
    for (size_t change = 0; change < ARRAY_LEN(changes); change++)
        if (text_equal(type, changes[change]))
            tracker->events->change((enum tracker_change)change, object, tracker->arg);
    if (text_equal(type, "BOOKMARK") && tracker->events->bookmark)
        tracker->events->bookmark(tracker->arg);
    return 0;
}

static void on_watch_head(int status, const json_t *headers, void *arg)
{
    struct tracker *tracker = arg;
    tracker->watch_status = status;
    tracker->watch_began_ms = clock_now_ms();
    tracker->asked_delay_ms = client_retry_after_ms(headers);
    if (status != 200 || (tracker->has_watched && !tracker->trouble))
        return;
    tracker->has_watched = true;
    replace_string(&tracker->trouble, NULL);
    tracker->events->troubled(tracker->arg);
}

static void on_watch_ended(const struct client_reply *reply, void *arg)
{
    struct tracker *tracker = arg;
    tracker->call = NULL;
    bool accepted = tracker->watch_status == 200;
    if (accepted && clock_now_ms() - tracker->watch_began_ms >= HEALTHY_WATCH_MS) {
        tracker->failures = 0;
        timer_start(tracker->retry, 0);
        return;
    }

    retry_later(tracker);
    if (tracker->watch_status == 410) {
        replace_string(&tracker->version, NULL);
    } else if (!accepted && tracker->watch_status) {
        AUTO_FREE char *trouble = xasprintf("the server answered %d", tracker->watch_status);
        set_trouble(tracker, trouble);
    } else if (reply->result < 0) {
        set_trouble(tracker, reply->error.message);
    }
}

static void watch(struct tracker *tracker)
{
    /* Spread out, so that watches begun together are not renewed together. */
    int64_t term_ms = backoff_delay(WATCH_TERM_MS, WATCH_TERM_MS, 1);
    AUTO_BUFFER struct buffer path = {0};
    buffer_append(&path, slice_of(tracker->path));
    client_add_parameter(&path, "resourceVersion", tracker->version);
    buffer_printf(&path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                  (int)(term_ms / SECOND_MS));

    struct client_request request = {
        .path = buffer_string(&path),
        .timeout_ms = term_ms + WATCH_GRACE_MS,
        .standing = true,
        .on_head = on_watch_head,
        .on_message = on_watch_message,
    };
    tracker->watch_status = 0;
    tracker->call = kube_send(tracker->kube, &request, on_watch_ended, tracker);
}

static void proceed(void *arg)
{
    struct tracker *tracker = arg;
    if (tracker->held || tracker->call)
        return;
    if (tracker->version)
        watch(tracker);
    else
        ask_for_page(tracker);
}

struct tracker *tracker_start(struct kube *kube, const char *path,
                              const struct tracker_events *events, void *arg)
{
    struct tracker *tracker = xmalloc(sizeof *tracker);
    *tracker = (struct tracker){
        .kube = kube,
        .path = xstrdup(path),
        .retry = timer_new(kube_loop(kube), proceed, tracker),
        .events = events,
        .arg = arg,
    };
    proceed(tracker);
    return tracker;
}

void tracker_rewind(struct tracker *tracker, const char *version)
{
    replace_string(&tracker->version, version);
}

const char *tracker_version(const struct tracker *tracker)
{
    return tracker->version;
}

void tracker_hold(struct tracker *tracker, bool held)
{
    tracker->held = held;
    if (held)
        client_cancel(take_ptr(&tracker->call));
    else if (!tracker->call && !timer_is_running(tracker->retry))
        timer_start(tracker->retry, 0);
}

bool tracker_has_watched(const struct tracker *tracker)
{
    return tracker->has_watched;
}

const char *tracker_trouble(const struct tracker *tracker)
{
    return tracker->trouble;
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    client_cancel(tracker->call);
    timer_free(tracker->retry);
    free(tracker->path);
    free(tracker->version);
    free(tracker->next_page);
    free(tracker->trouble);
    free(tracker);
}
