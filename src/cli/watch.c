#include "cli/watch.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "cli/code.h"
#include "cli/colour.h"
#include "cli/log_reader.h"
#include "cli/runtimes.h"
#include "model/patterns.h"

/* Looking is cheap, and works on every file system and with every editor's way of saving. */
enum { LOOK_EVERY_MS = 100, SETTLE_MS = 30, REST_FOR_EACH_MS_LOOKING = 10 };

enum { NS_PER_MS = 1000000 };

struct watcher {
    struct session *session;
    const struct deployment *deployment;
    json_t *runtimes;
    struct bundle_limits limits;
    struct log_reader *logs; /* NULL until the function exists */

    uint64_t deployed; /* the stamp of the files, as they last went up */
    int64_t deployed_ms, next_look_ms;
    int64_t serving; /* the last revision that was ready */
};

static void watcher_release(struct watcher *watcher)
{
    log_reader_free(&watcher->logs);
    json_decref(watcher->runtimes);
}

static uint64_t look(struct watcher *watcher)
{
    const struct deployment *deployment = watcher->deployment;
    AUTO_BUFFER struct buffer rules = {0};
    if (!arguments_has(deployment->arguments, "no-build"))
        runtimes_append_ignored(&rules, watcher->runtimes, deployment->path);

    int64_t began = clock_now_ms();
    uint64_t stamp = bundle_stamp(deployment->path, buffer_string(&rules), &watcher->limits);
    int64_t now = clock_now_ms();
    watcher->next_look_ms = now + (now - began) * REST_FOR_EACH_MS_LOOKING;
    return stamp;
}

static bool was_written_since(const char *folder, const json_t *patterns, int64_t since_ms)
{
    AUTO_FOLDER DIR *entries = opendir(folder);
    for (struct dirent *entry; entries && (entry = fs_next_entry(entries));) {
        struct stat status;
        if (patterns_match(patterns, entry->d_name) &&
            fstatat(dirfd(entries), entry->d_name, &status, 0) == 0 &&
            status.st_ctim.tv_sec * SECOND_MS + status.st_ctim.tv_nsec / NS_PER_MS > since_ms)
            return true;
    }
    return false;
}

static bool installs_dependencies(const json_t *revision)
{
    const json_t *first_step = json_array_get(json_at(revision, "status.build.steps"), 0);
    return first_step && !text_equal(json_string_value(first_step), "compile");
}

/* A save makes the build pointless, unless it installs dependencies that the next one will need:
 * starting those again at every save, they might never finish. */
static bool is_outdated(const json_t *revision, void *arg)
{
    struct watcher *watcher = arg;
    if (clock_now_ms() < watcher->next_look_ms || look(watcher) == watcher->deployed)
        return false;
    if (!installs_dependencies(revision))
        return true;
    const char *name = json_text_at(revision, "spec.runtime", "");
    const json_t *step =
        json_at(json_object_get(watcher->runtimes, name), "spec.build.dependencies");
    const char *folder = watcher->deployment->path;
    return was_written_since(folder, json_at(step, "when"), watcher->deployed_ms) ||
           was_written_since(folder, json_at(step, "files"), watcher->deployed_ms);
}

static bool log_has_ended(const struct watcher *watcher)
{
    return watcher->logs && log_reader_is_over(watcher->logs);
}

/* Returns once the files have changed and then stayed still for a moment. */
static void await_change(struct watcher *watcher)
{
    for (uint64_t last = watcher->deployed; !log_has_ended(watcher);) {
        uint64_t stamp = look(watcher);
        bool changed = stamp != watcher->deployed;
        if (changed && stamp == last)
            return;
        last = stamp;
        int64_t rest = MAX(watcher->next_look_ms - clock_now_ms(), LOOK_EVERY_MS);
        session_sleep(watcher->session, changed ? SETTLE_MS : rest);
    }
}

/* Why a revision did not load is in its log too, and has been printed already. */
static void show_line(const json_t *line, void *arg)
{
    const struct watcher *watcher = arg;
    if (json_int_at(line, "revision", 0) == watcher->serving ||
        !text_equal(json_text_at(line, "stream", ""), "platform"))
        log_print_line(line);
}

static void follow_logs(struct watcher *watcher)
{
    struct log_query query = {
        .function = session_refer(watcher->session, KIND_FUNCTION, watcher->deployment->name),
        .follow = true,
        .show = show_line,
        .arg = watcher,
    };
    struct error absent;
    if (!watcher->logs && session_get(watcher->session, query.function, "", NULL, &absent) == 0)
        watcher->logs = log_reader_start(watcher->session, &query);
}

int watch_and_deploy(struct session *session, const struct deployment *deployment,
                     struct error *err)
{
    CLEANUP(watcher_release) struct watcher watcher = {session, deployment};
    int r = code_limits(session, &watcher.limits, err);
    if (r == 0)
        r = runtimes_fetch(session, session->namespace, &watcher.runtimes, err);
    if (r < 0)
        return r;

    struct deployment impatient = *deployment;
    impatient.options = &(struct await_options){.is_outdated = is_outdated, .arg = &watcher};
    while (!log_has_ended(&watcher)) {
        watcher.deployed_ms = clock_wall_ms();
        watcher.deployed = look(&watcher);
        r = deploy(session, &impatient, &watcher.serving, err);
        if (r == WRONG_USAGE || r == -ECONNREFUSED)
            return r;
        if (r < 0 && *err->message)
            note_error("%s", err->message);
        follow_logs(&watcher);
        if (r == BUILD_OUTDATED)
            note("The files have changed: starting again.");
        else
            note("Watching %s for changes. Ctrl-C stops.", deployment->path);
        await_change(&watcher);
    }
    return log_reader_wait(watcher.logs, err);
}
