#include "store/etcd_history.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "store/etcd.h"
#include "store/etcd_compaction.h"
#include "store/etcd_stream.h"

enum { PROBE_EVERY_MS = 1000, PROBE_SOON_MS = 100, STALL_MS = 5000, MOST_DOUBLINGS = 5 };

struct etcd_history {
    struct etcd_window window;
    struct etcd_stream stream;
    struct etcd_compaction compaction;
    bool placed;             /* a probe has said where the window begins */
    int64_t revision;        /* the latest known; the window's end may be behind it */
    int64_t behind_since_ms; /* or 0 */
    int stalls;              /* since it last caught up */

    struct list watches;
    struct timer *review;

    struct timer *probe;
    bool probing;
    int64_t probes_sent, probes_answered;
    int64_t revision_at_probe;
    int64_t etcd_revision; /* at the last probe that got through */
    int trouble;           /* the last probe's result, which cause explains */
    struct error cause;
};

struct watch {
    struct list_node node;
    struct store_watch wanted;
    int64_t target; /* what had been acknowledged when it began */
    int64_t probe;  /* the number of the first probe sent after that */
    store_done_fn *done;
    void *arg;
    char prefix[];
};

enum { NOT_YET = 1 };

int64_t etcd_history_revision(const struct etcd_history *history)
{
    return history->revision;
}

void etcd_history_expect(struct etcd_history *history, int64_t revision)
{
    history->revision = MAX(history->revision, revision);
}

/* Watches */

static void finish(struct watch *watch, struct store_result *result)
{
    list_remove(&watch->node);
    watch->done(result, watch->arg);
    store_page_release(&result->page);
    free(watch);
}

/* One that waits for changes outlasts an outage. Another has a caller who needs an answer. */
static int hold(const struct etcd_history *history, const struct watch *watch, struct error *err)
{
    if (watch->wanted.wait || history->trouble == 0)
        return NOT_YET;
    *err = history->cause;
    return history->trouble;
}

/* For a watch from before this process began to follow. Others wait until the stream is back. */
static bool rewind_to(struct etcd_history *history, int64_t after)
{
    struct etcd_window *window = &history->window;
    if (after < window->floor || (history->revision - after) / ETCD_STRIDE > window->most_changes)
        return false;
    etcd_window_reset(window, after - after % ETCD_STRIDE);
    etcd_stream_open(&history->stream);
    return true;
}

/* Returns NOT_YET, 0 with the page filled, or a negative errno. */
static int answer(struct etcd_history *history, const struct watch *watch,
                  struct store_result *result)
{
    const struct etcd_window *window = &history->window;
    int64_t after = watch->wanted.after;

    /* It may have come from another controller, which is ahead. */
    bool is_unknown = after > history->revision;
    if (!history->placed || (is_unknown && history->probes_answered < watch->probe)) {
        if (history->trouble == 0 && history->probes_sent < watch->probe)
            timer_start_by(history->probe, 0);
        return hold(history, watch, &result->error);
    }
    if (is_unknown && after > history->etcd_revision * ETCD_STRIDE)
        return error_say(&result->error, -ERANGE,
                         "version %" PRId64 " is newer than any in this store", after);
    if (after < window->start && !rewind_to(history, after))
        return error_say(&result->error, -ERANGE,
                         "the changes since version %" PRId64 " are no longer kept", after);
    if (window->end < MIN(watch->target, history->revision) ||
        (watch->wanted.wait && window->end <= after))
        return hold(history, watch, &result->error);

    etcd_window_read(window, &watch->wanted, &result->page);
    return 0;
}

static void review_watches(void *arg)
{
    struct etcd_history *history = arg;
    /* Those that the callbacks begin go to the end, and have a review of their own. */
    size_t count = history->watches.length;
    LIST_FOR_EACH(watch, &history->watches, struct watch, node) {
        if (count-- == 0)
            break;
        struct store_result result = {0};
        result.code = answer(history, watch, &result);
        if (result.code != NOT_YET)
            finish(watch, &result);
    }
}

void etcd_history_watch(struct etcd_history *history, const struct store_watch *wanted,
                        store_done_fn *done, void *arg)
{
    size_t size = strlen(wanted->prefix) + 1;
    struct watch *watch = xmalloc(sizeof *watch + size);
    *watch = (struct watch){
        .wanted = {watch->prefix, wanted->after, wanted->wait},
        .target = history->placed ? history->revision : INT64_MAX,
        .probe = history->probes_sent + 1,
        .done = done,
        .arg = arg,
    };
    memcpy(watch->prefix, wanted->prefix, size);
    list_append(&history->watches, &watch->node);
    timer_start(history->review, 0);
}

/* Keeping the stream alive */

static void on_news(void *arg)
{
    struct etcd_history *history = arg;
    etcd_history_expect(history, history->window.end);
    if (history->window.end == history->revision) {
        history->behind_since_ms = 0;
        history->stalls = 0;
    }
    if (!history->stream.call)
        timer_start_by(history->probe, PROBE_SOON_MS);
    timer_start(history->review, 0);
}

static void place_window(struct etcd_history *history, int64_t head)
{
    etcd_stream_close(&history->stream);
    etcd_window_reset(&history->window, head);
    history->window.floor = 0;
    history->placed = true;
    LIST_FOR_EACH(watch, &history->watches, struct watch, node)
        watch->target = history->revision;
}

static void tend_stream(struct etcd_history *history)
{
    struct etcd_stream *stream = &history->stream;
    int64_t now_ms = clock_now_ms();
    if (history->window.end >= history->revision)
        history->behind_since_ms = 0;
    else if (history->behind_since_ms == 0)
        history->behind_since_ms = now_ms;

    /* Each stall doubles the time allowed, as etcd may just be slow. */
    int64_t allowed_ms = (int64_t)STALL_MS << MIN(history->stalls, MOST_DOUBLINGS);
    bool stalled = stream->call && history->behind_since_ms &&
                   now_ms - MAX(history->behind_since_ms, stream->heard_ms) > allowed_ms;
    if (stalled) {
        history->stalls++;
        etcd_link_avoid(stream->link, stream->member);
    }
    if (stalled || !stream->call || stream->member != etcd_link_member(stream->link))
        etcd_stream_open(stream);
}

static void take_head(struct etcd_history *history, const json_t *reply)
{
    int64_t head = etcd_number_at(etcd_first_found(reply, 0), "mod_revision") * ETCD_STRIDE;
    history->probes_answered = history->probes_sent;
    history->etcd_revision = etcd_number_at(reply, "header.revision");

    if (history->etcd_revision * ETCD_STRIDE < history->revision_at_probe) {
        log_warning("etcd has gone back to revision %" PRId64 ", as if restored from a snapshot",
                    history->etcd_revision);
        history->revision = 0;
        history->placed = false;
    }
    etcd_history_expect(history, head);
    if (!history->placed)
        place_window(history, head);
    tend_stream(history);
    etcd_compaction_consider(&history->compaction, &history->window);
}

static void on_probed(const struct etcd_reply *reply, void *arg)
{
    struct etcd_history *history = arg;
    history->probing = false;
    if (reply->code == -ECANCELED)
        return;
    if (reply->code < 0 && history->trouble == 0)
        log_warning("%s", reply->error.message);
    history->trouble = reply->code;
    history->cause = reply->error;
    if (reply->code == 0)
        take_head(history, reply->json);
    timer_start(history->probe, reply->code < 0 ? PROBE_SOON_MS : PROBE_EVERY_MS);
    timer_start(history->review, 0);
}

static void send_probe(void *arg)
{
    struct etcd_history *history = arg;
    if (history->probing)
        return;
    history->probing = true;
    history->probes_sent++;
    history->revision_at_probe = history->revision;
    json_t *head = etcd_key(history->stream.prefix, ETCD_HEAD, "");
    etcd_link_send(history->stream.link, ETCD_TXN, json_pack("{s[o]}", "success", etcd_get(head)),
                   ETCD_PROBE, on_probed, history);
}

struct etcd_history *etcd_history_new(uv_loop_t *loop, struct etcd_link *link, const char *prefix,
                                      const struct store_options *options)
{
    struct etcd_history *history = xmalloc(sizeof *history);
    *history = (struct etcd_history){
        .window = {options->history_changes, options->history_bytes},
        .stream = {link, prefix, &history->window, on_news, history},
        .compaction = {link, prefix},
        .review = timer_new(loop, review_watches, history),
        .probe = timer_new(loop, send_probe, history),
    };
    send_probe(history);
    return history;
}

void etcd_history_stop(struct etcd_history *history)
{
    etcd_stream_close(&history->stream);
    LIST_FOR_EACH(watch, &history->watches, struct watch, node) {
        struct store_result result = {0};
        result.code = error_say(&result.error, -ECANCELED, "the store was closed");
        finish(watch, &result);
    }
}

void etcd_history_free(struct etcd_history *history)
{
    timer_free(history->review);
    timer_free(history->probe);
    etcd_window_reset(&history->window, 0);
    free(history);
}
