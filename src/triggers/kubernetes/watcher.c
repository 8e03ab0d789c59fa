#include "triggers/kubernetes/watcher.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/text.h"
#include "base/timer.h"
#include "triggers/kubernetes/discovery.h"
#include "triggers/kubernetes/journal.h"
#include "triggers/kubernetes/notice.h"

enum { FIRST_RETRY_MS = 200, LONGEST_RETRY_MS = 10 * SECOND_MS, SOURCE_LENGTH = 16 };

struct watcher {
    struct watcher_options options;
    bool paused;

    struct timer *retry; /* of discovery */
    int64_t failures;
    char *trouble;

    char *source;
    struct tracker *tracker;
    struct journal journal;
    json_t *kind, *api_version; /* of the objects; NULL until there has been one */
};

static bool wants(const struct watcher *watcher, enum tracker_change change)
{
    size_t i;
    json_t *name;
    json_array_foreach(json_at(watcher->options.config, "events"), i, name)
        if (text_equal(json_string_value(name), notice_change_name(change)))
            return true;
    return false;
}

static void hold_if_needed(struct watcher *watcher)
{
    if (watcher->tracker)
        tracker_hold(watcher->tracker,
                     watcher->paused || courier_is_full(watcher->options.courier));
}

static void announce(enum tracker_change change, json_t *object, void *arg)
{
    struct watcher *watcher = arg;
    if (!wants(watcher, change))
        return;
    /* All that is left of an object that went unseen is its name and uid. The version is
     * the last at which it was known to exist. */
    if (!json_at(object, "kind")) {
        json_object_set(object, "apiVersion", watcher->api_version);
        json_object_set(object, "kind", watcher->kind);
        json_object_set_new(json_at(object, "metadata"), "resourceVersion",
                            json_string(watcher->journal.version ?: "0"));
    }
    AUTO_EVENT struct event event = {0};
    notice_make(change, object, &event);
    courier_send(watcher->options.courier, &event, watcher->source);
    hold_if_needed(watcher);
}

static void note_kind(struct watcher *watcher, const json_t *object)
{
    if (watcher->kind)
        return;
    watcher->kind = json_incref(json_at(object, "kind"));
    watcher->api_version = json_incref(json_at(object, "apiVersion"));
}

static void mark_position(struct watcher *watcher)
{
    const struct journal *journal = &watcher->journal;
    json_t *position = json_pack("{ss ss ss}", "source", watcher->source, "version",
                                 journal->version, "time", timestamp_of(journal->seen_at_ms).text);
    courier_add_position(watcher->options.courier, position);
}

static void on_listing(void *arg)
{
    struct watcher *watcher = arg;
    journal_begin_list(&watcher->journal, clock_wall_ms());
}

static void on_item(json_t *object, void *arg)
{
    struct watcher *watcher = arg;
    note_kind(watcher, object);
    journal_take_item(&watcher->journal, object);
}

static void on_listed(void *arg)
{
    static const char *const gaps[] = {
        [JOURNAL_BRIDGED] = "Kubernetes no longer has the changes that were due, so objects were "
                            "compared instead: states that have passed were missed",
        [JOURNAL_HALF_BRIDGED] = "Kubernetes no longer has the changes that were due, so objects "
                                 "were compared instead: states that have passed were missed, and "
                                 "so were any deletions before the watch was last opened",
        [JOURNAL_SET_BACK] = "the cluster's versions have gone back, as after a restore, so the "
                             "watch has begun again from now",
    };
    struct watcher *watcher = arg;
    enum journal_list outcome =
        journal_end_list(&watcher->journal, tracker_version(watcher->tracker));
    if (outcome == JOURNAL_RESUMED)
        tracker_rewind(watcher->tracker, watcher->journal.version);
    if (gaps[outcome])
        watcher->options.missed(gaps[outcome], watcher->options.arg);
    mark_position(watcher);
}

static void on_change(enum tracker_change change, json_t *object, void *arg)
{
    struct watcher *watcher = arg;
    note_kind(watcher, object);
    journal_take_change(&watcher->journal, change, object);
    mark_position(watcher);
}

static void on_bookmark(void *arg)
{
    struct watcher *watcher = arg;
    journal_take_bookmark(&watcher->journal, tracker_version(watcher->tracker), clock_wall_ms());
    mark_position(watcher);
}

static void on_troubled(void *arg)
{
    struct watcher *watcher = arg;
    watcher->options.changed(watcher->options.arg);
}

static bool is_ours(const struct watcher *watcher, const json_t *position)
{
    return watcher->source && text_equal(json_text_at(position, "source", NULL), watcher->source);
}

static void start_tracking(struct watcher *watcher, const char *path)
{
    static const struct tracker_events events = {on_listing, on_item,     on_listed,
                                                 on_change,  on_bookmark, on_troubled};

    AUTO_FREE char *url = xasprintf("%s%s", kube_server(watcher->options.kube), path);
    struct digest digest = digest_of(slice_of(url));
    watcher->source = xstrndup(digest_hex(digest.text), SOURCE_LENGTH);

    const json_t *position = watcher->options.position;
    watcher->journal = (struct journal){
        .announces_existing = json_bool_at(watcher->options.config, "existing", false),
        .announce = announce,
        .arg = watcher,
    };
    if (is_ours(watcher, position)) {
        replace_string(&watcher->journal.version, json_text_at(position, "version", NULL));
        timestamp_parse(json_text_at(position, "time", ""), &watcher->journal.seen_at_ms);
    }
    watcher->tracker = tracker_start(watcher->options.kube, path, &events, watcher);
    hold_if_needed(watcher);
}

static void on_discovered(const struct client_reply *reply, void *arg)
{
    struct watcher *watcher = arg;
    const json_t *config = watcher->options.config;
    AUTO_FREE char *path = NULL;
    struct error err = reply->error;
    if (reply->status == 404)
        error_say(&err, -ENOENT, "the cluster has no apiVersion %s",
                  json_text_at(config, "apiVersion", ""));
    else if (reply->result == 0)
        discovery_find(config, reply->json, &path, &err);

    /* A custom resource may yet be defined. */
    replace_string(&watcher->trouble, path ? NULL : err.message);
    if (path)
        start_tracking(watcher, path);
    else
        timer_start(watcher->retry,
                    backoff_delay(FIRST_RETRY_MS, LONGEST_RETRY_MS, ++watcher->failures));
    on_troubled(watcher);
}

static void discover(void *arg)
{
    struct watcher *watcher = arg;
    AUTO_FREE char *path = discovery_path(watcher->options.config);
    kube_send(watcher->options.kube, &(struct client_request){.path = path}, on_discovered,
              watcher);
}

struct watcher *watcher_new(const struct watcher_options *options)
{
    struct watcher *watcher = xmalloc(sizeof *watcher);
    *watcher = (struct watcher){
        .options = *options,
        .retry = timer_new(kube_loop(options->kube), discover, watcher),
    };
    json_incref(options->config);
    json_incref(options->position);
    discover(watcher);
    return watcher;
}

void watcher_set_paused(struct watcher *watcher, bool paused)
{
    watcher->paused = paused;
    hold_if_needed(watcher);
}

bool watcher_has_begun(const struct watcher *watcher, const json_t *position)
{
    return watcher->tracker && tracker_has_watched(watcher->tracker) && is_ours(watcher, position);
}

const char *watcher_trouble(const struct watcher *watcher)
{
    return watcher->tracker ? tracker_trouble(watcher->tracker) : watcher->trouble;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    tracker_free(watcher->tracker);
    kube_free(watcher->options.kube);
    timer_free(watcher->retry);
    journal_release(&watcher->journal);
    json_decref(watcher->options.config);
    json_decref(watcher->options.position);
    json_decref(watcher->kind);
    json_decref(watcher->api_version);
    free(watcher->source);
    free(watcher->trouble);
    free(watcher);
}
