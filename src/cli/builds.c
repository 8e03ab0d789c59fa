#include "cli/builds.h"

#include <signal.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "cli/colour.h"
#include "cli/log_reader.h"
#include "cli/outcome.h"
#include "cli/revisions.h"
#include "model/revision.h"

#define ALL_REVISIONS "/v1/objects?kinds=revisions"
#define WORTH_A_WORD_MS (3 * SECOND_MS)

/* More than a failure's message quotes. */
#define REMEMBERED_BYTES ((size_t)(32 * KIB))

enum { TICK_MS = 100, RETRY_MS = 100 };

struct build {
    struct wait *wait;
    json_t *function; /* borrowed */
    json_t *revision; /* as last seen; NULL before that */
    struct log_reader *log;
    struct buffer printed; /* the end of its log */
};

struct wait {
    struct session *session;
    struct await_options options;
    struct build *builds;
    size_t count;
    struct map pending; /* of those, by their functions' UIDs */
    struct client_call *watch;
    struct timer *tick;
    int64_t began_ms;
    bool queue_mentioned, woken;
    int result;
    struct error *err;
};

static int64_t latest_of(const json_t *function)
{
    return json_int_at(function, "status.latestRevision", 0);
}

static struct slice uid_of(const json_t *function)
{
    return slice_of(json_text_at(function, "metadata.uid", ""));
}

/* Logs */

static void show_line(const json_t *line, void *arg)
{
    struct build *build = arg;
    AUTO_FREE char *text = log_build_text(line);
    if (build->wait->count > 1) {
        note("%s | %s", reference_of(build->function).name, text);
        return;
    }
    note("%s", text);
    buffer_printf(&build->printed, "%s\n", text);
    if (build->printed.length > 2 * REMEMBERED_BYTES)
        buffer_consume(&build->printed, build->printed.length - REMEMBERED_BYTES);
}

static void read_log(struct build *build, bool follow)
{
    struct log_query query = {
        .function = reference_of(build->function),
        .build = latest_of(build->function),
        .follow = follow,
        .show = show_line,
        .arg = build,
    };
    if (!build->log)
        build->log = log_reader_start(build->wait->session, &query);
    if (!follow)
        log_reader_finish(build->log);
}

/* A failure's message quotes the log, which may stand just above it. */
static char *unprinted_message(struct build *build)
{
    struct buffer left = {0};
    struct slice rest = slice_of(json_text_at(build->revision, "status.build.message", ""));
    while (rest.length) {
        AUTO_FREE char *line = plain_text(slice_split(&rest, '\n'));
        if (!build->printed.length || !strstr(buffer_string(&build->printed), line))
            buffer_printf(&left, "%s\n", line);
    }
    return buffer_take(&left);
}

static void conclude(struct build *build, json_t *failures)
{
    struct error err;
    if (build->log && log_reader_wait(build->log, &err) < 0)
        note_error("the build's log is incomplete: %s", err.message);
    if (build_has_failed(revision_build_phase(build->revision))) {
        AUTO_FREE char *message = unprinted_message(build);
        json_object_set_new(failures, uid_of(build->function).data, json_text(slice_of(message)));
    }
}

/* Waiting */

static void give_up(struct wait *wait, int result)
{
    wait->result = result;
    session_wake(wait->session, &wait->woken);
}

static void notice_deletion(struct build *build)
{
    give_up(build->wait, error_say(build->wait->err, -ENOENT, "function %s was deleted meanwhile",
                                   reference_of(build->function).name));
}

static void observe(struct build *build, json_t *revision)
{
    struct wait *wait = build->wait;
    json_decref(build->revision);
    build->revision = json_incref(revision);

    enum build_phase phase = revision_build_phase(revision);
    if (phase != BUILD_NOT_NEEDED && phase != BUILD_QUEUED && !wait->options.quiet)
        read_log(build, phase == BUILD_RUNNING);
    if (!build_is_under_way(phase))
        map_remove(&wait->pending, uid_of(build->function));
    if (map_size(&wait->pending) == 0)
        session_wake(wait->session, &wait->woken);
}

static int on_event(json_t *event, void *arg)
{
    struct wait *wait = arg;
    json_t *revision = json_at(event, "object");
    struct build *build =
        map_get(&wait->pending, slice_of(json_text_at(revision, "spec.functionUid", "")));
    if (!build || json_int_at(revision, "spec.number", 0) != latest_of(build->function))
        return 0;
    if (text_equal(json_text_at(event, "type", ""), "DELETED"))
        notice_deletion(build);
    else
        observe(build, revision);
    return 0;
}

static void on_watch_ended(const struct client_reply *reply, void *arg)
{
    (void)reply; /* Catching up finds out whether the server is still there. */
    struct wait *wait = arg;
    wait->watch = NULL;
    session_wake(wait->session, &wait->woken);
}

static void watch(struct wait *wait, const char *version)
{
    AUTO_FREE char *path =
        xasprintf(ALL_REVISIONS "&watch=true&bookmarks=true&resourceVersion=%s", version);
    struct client_request request = {.path = path, .on_message = on_event, .urgent = true};
    wait->woken = false;
    wait->watch = client_send(wait->session->client, &request, on_watch_ended, wait);
    session_wait(wait->session, &wait->woken);
    if (!wait->watch)
        session_sleep(wait->session, RETRY_MS);
    client_cancel(take_ptr(&wait->watch));
}

static bool send_lookup(struct session *session, size_t index, client_done_fn *done, void *ticket,
                        void *arg)
{
    const struct wait *wait = arg;
    const json_t *function = wait->builds[index].function;
    if (!map_get(&wait->pending, uid_of(function)))
        return false;
    AUTO_FREE char *path = revision_path(function, latest_of(function));
    client_send(session->client, &(struct client_request){.path = path}, done, ticket);
    return true;
}

static void take_lookup(size_t index, const struct client_reply *reply, void *arg)
{
    struct wait *wait = arg;
    struct build *build = &wait->builds[index];
    struct slice uid = slice_of(json_text_at(reply->json, "spec.functionUid", ""));
    if (reply->result < 0 && reply->result != -ENOENT)
        give_up(wait, session_explain(wait->session, reply, wait->err));
    else if (slice_equal(uid, uid_of(build->function)))
        observe(build, reply->json);
    else
        notice_deletion(build);
}

/* Looks at every pending build, and watches from a version that is older than those looks. */
static void follow(struct wait *wait)
{
    struct client_request mark = {.path = ALL_REVISIONS "&limit=1"};
    struct batch lookups = {wait->count, send_lookup, take_lookup, wait};
    AUTO_JSON json_t *list = NULL;
    struct error err;
    int r = session_call(wait->session, &mark, NULL, &list, &err);
    if (r == 0)
        r = session_run_batch(wait->session, &lookups, &err);

    if (r < 0 && !session_should_resume(r))
        give_up(wait, error_say(wait->err, r, "the function is stored, but: %s", err.message));
    else if (r < 0)
        session_sleep(wait->session, RETRY_MS);
    else if (map_size(&wait->pending) && wait->result == 0)
        watch(wait, json_text_at(list, "metadata.resourceVersion", ""));
}

/* Progress */

static const struct build *first_pending(const struct wait *wait)
{
    const struct map_entry *first = LIST_FIRST(&wait->pending.entries, struct map_entry, order);
    return first ? first->value : NULL;
}

static void on_tick(void *arg)
{
    struct wait *wait = arg;
    const struct build *build = first_pending(wait);
    timer_start(wait->tick, TICK_MS);
    if (!build || !build->revision)
        return;

    const char *name = reference_of(build->function).name;
    int64_t waited_ms = clock_now_ms() - wait->began_ms;
    struct quantity waited = duration_format(waited_ms - waited_ms % SECOND_MS);
    bool queued = revision_build_phase(build->revision) == BUILD_QUEUED;
    if (map_size(&wait->pending) > 1)
        progress("Building %zu functions: %s", map_size(&wait->pending), waited.text);
    else
        progress("%s %s: %s", queued ? "Waiting to build" : "Building", name, waited.text);

    if (queued && waited_ms > WORTH_A_WORD_MS && !wait->queue_mentioned) {
        note("The build of %s is waiting for its turn...", name);
        wait->queue_mentioned = true;
    }
    const struct await_options *options = &wait->options;
    if (options->is_outdated && options->is_outdated(build->revision, options->arg)) {
        wait->err->message[0] = '\0';
        give_up(wait, BUILD_OUTDATED);
    }
}

/* Ctrl-C */

/* A signal handler can be told nothing else. */
static char farewell[512];

static void on_interrupt(int number)
{
    ssize_t ignored = write(STDERR_FILENO, farewell, strlen(farewell));
    (void)ignored;
    raise(number);
}

/* A command that handles the signal itself leaves no build behind, and is left alone. */
static void explain_interrupts(const struct wait *wait, struct sigaction *ret_before)
{
    struct reference function = reference_of(wait->builds[0].function);
    AUTO_FREE char *words = xasprintf("%s%s", wait->count > 1 ? "NAME" : function.name,
                                      namespace_flag(function.namespace).text);
    AUTO_FREE char *text =
        xasprintf("\nStopped waiting. The build goes on, and is served if it succeeds.\n"
                  "  Follow it: kaon logs %s --build -f\n  Stop it:   kaon cancel %s\n",
                  words, words);
    text_copy(farewell, sizeof farewell, text);

    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, NULL, ret_before);
    if (ret_before->sa_handler == SIG_DFL)
        sigaction(SIGINT, &action, NULL);
}

static void await_all(struct wait *wait)
{
    struct sigaction before;
    explain_interrupts(wait, &before);
    wait->began_ms = clock_now_ms();
    wait->tick = timer_new(&wait->session->loop, on_tick, wait);
    timer_start(wait->tick, TICK_MS);
    while (map_size(&wait->pending) && wait->result == 0)
        follow(wait);
    timer_free(wait->tick);
    sigaction(SIGINT, &before, NULL);
    progress_end();
}

int builds_await(struct session *session, json_t *functions, const struct await_options *options,
                 json_t *failures, struct error *err)
{
    AUTO_FREE struct build *builds = xcalloc(json_array_size(functions) + 1, sizeof *builds);
    struct wait wait = {.session = session, .builds = builds, .err = err};
    if (options)
        wait.options = *options;
    size_t i;
    json_t *function;
    json_array_foreach(functions, i, function) {
        if (outcome_of(function) != OUTCOME_LOADING ||
            json_int_at(function, "status.readyRevision", 0) == latest_of(function))
            continue;
        builds[wait.count] = (struct build){.wait = &wait, .function = function};
        map_put(&wait.pending, uid_of(function), &builds[wait.count++]);
    }
    if (wait.count)
        await_all(&wait);

    for (struct build *build = builds; build < builds + wait.count; build++) {
        if (wait.result == 0)
            conclude(build, failures);
        log_reader_free(&build->log);
        json_decref(build->revision);
        buffer_release(&build->printed);
    }
    map_release(&wait.pending);
    return wait.result;
}
