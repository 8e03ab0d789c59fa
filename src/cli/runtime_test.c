/* `kaon runtime test` finds a server, runs the conformance checks on it, and reports. */
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/colour.h"
#include "cli/conformance.h"
#include "cli/output.h"
#include "cli/runtimes.h"
#include "cli/throwaway.h"

#define ANY_PORT "127.0.0.1:0"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct suite {
    struct probe probe;
    enum format format;
    json_t *results;
    size_t passed, failed;

    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    bool interrupted;
};

/* Deleting the probe ends whatever waits for it, a build included. */
static void on_stop_signal(uv_signal_t *handle, int number)
{
    (void)number;
    struct suite *suite = handle->data;
    struct session *session = suite->probe.session;
    AUTO_FREE char *path =
        reference_path(session_refer(session, KIND_FUNCTION, suite->probe.name), "");
    struct client_request request = {.method = "DELETE", .path = path, .urgent = true};
    client_send(session->client, &request, NULL, NULL);
    suite->interrupted = true;
    uv_signal_stop(handle); /* A second one ends the process there and then. */
}

static void catch_signals(struct suite *suite)
{
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(&suite->probe.session->loop, &suite->signals[i]);
        suite->signals[i].data = suite;
        uv_signal_start(&suite->signals[i], on_stop_signal, stop_signals[i]);
    }
}

static void release_signals(struct suite *suite)
{
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
        uv_close((uv_handle_t *)&suite->signals[i], NULL);
    uv_run(&suite->probe.session->loop, UV_RUN_NOWAIT);
}

static void record(struct suite *suite, const struct check *check, const char *result,
                   const char *detail, int64_t ms)
{
    json_array_append_new(suite->results,
                          json_pack("{ss ss so sI}", "name", check->name, "result", result,
                                    "detail", json_text(slice_of(detail)), "ms", (json_int_t)ms));
    if (suite->format != FORMAT_TEXT)
        return;
    AUTO_FREE char *head = xasprintf("%-12s %-16s ", result, check->name);
    AUTO_FREE char *margin = xasprintf("%*s", (int)strlen(head), "");
    AUTO_FREE char *lines = indent(margin, detail);
    struct line line = {0};
    line_add(&line, tone_of_state(result), "%s", result);
    line_add(&line, TONE_PLAIN, "%s%s", head + strlen(result),
             *lines ? lines + strlen(margin) : "");
    line_end(&line);
    fflush(stdout);
}

static bool run_check(struct suite *suite, const struct check *check)
{
    struct error err = {""};
    progress("Checking %s", check->name);
    int64_t began = clock_now_ms();
    int r = check->run(&suite->probe, &err);
    if (suite->interrupted)
        return false;

    const char *result = r == NOT_OFFERED ? "not offered" : "failed";
    record(suite, check, r == 0 ? "passed" : result, r == 0 ? check->claim : err.message,
           clock_now_ms() - began);
    suite->passed += r == 0;
    suite->failed += r < 0 && r != NOT_OFFERED;
    return r == 0;
}

static void run_checks(struct suite *suite)
{
    bool loaded = run_check(suite, &conformance_checks[0]);
    for (const struct check *check = conformance_checks + 1; check->name && !suite->interrupted;
         check++) {
        if (loaded)
            run_check(suite, check);
        else if (suite->format != FORMAT_TEXT)
            record(suite, check, "skipped", "the probe did not load", 0);
    }
    progress_end();
}

static int conclude(const struct suite *suite, const char *name, struct error *err)
{
    if (suite->interrupted)
        return error_say(err, -EINTR, "interrupted");
    if (suite->format != FORMAT_TEXT) {
        AUTO_JSON json_t *report = json_pack("{ss sb sO}", "runtime", name, "passed",
                                             !suite->failed, "checks", suite->results);
        print_value(report, suite->format);
    } else if (!suite->failed) {
        print("The runtime %s keeps the contract: %zu checks passed.", name, suite->passed);
    }
    if (!suite->failed)
        return 0;
    return error_say(err, -EPROTO, "the runtime %s failed %zu check%s", name, suite->failed,
                     suite->failed == 1 ? "" : "s");
}

/* With is_lasting, the server outlives this process and must not be left with the probe. */
static int test_on(struct session *session, const struct arguments *arguments, enum format format,
                   bool is_lasting, struct error *err)
{
    const char *name = arguments->words[0];
    AUTO_JSON json_t *runtimes = NULL;
    AUTO_JSON json_t *results = json_array();
    struct suite suite = {.probe.session = session, .format = format, .results = results};
    int r = runtimes_fetch(session, session->namespace, &runtimes, err);
    if (r == 0)
        r = runtimes_find(runtimes, name, &suite.probe.runtime, err);
    if (r == 0)
        r = probe_prepare(&suite.probe, arguments_word(arguments, 1), err);

    bool catching = r == 0 && is_lasting;
    if (catching)
        catch_signals(&suite);
    if (r == 0)
        run_checks(&suite);
    if (catching)
        release_signals(&suite);
    probe_release(&suite.probe);
    return r < 0 ? r : conclude(&suite, name, err);
}

static int open_running(const struct arguments *arguments, struct session **ret, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    const json_t *server;
    int r = session_open(arguments, &session, err);
    if (r == 0)
        r = session_server(session, &server, err);
    if (r == -ECONNREFUSED && (!session || session->data_dir))
        return 0; /* None is running here, and no remote one is named. */
    if (r == 0)
        *ret = take_ptr(&session);
    return r;
}

static int test_runtime(const struct arguments *arguments, struct error *err)
{
    enum format format;
    CLEANUP(throwaway_stop) struct throwaway server = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = open_running(arguments, &session, err);
    if (r != 0)
        return r;
    if (session)
        return test_on(session, arguments, format, true, err);

    note("No server is running, so a throwaway one is used.");
    static const char *const flags[] = {"--api", ANY_PORT, "--listen", ANY_PORT, NULL};
    r = throwaway_start(flags, EXIT_FAILURE, &server, err);
    if (r == 0)
        r = session_open_local(arguments, server.data_dir, &session, err);
    return r != 0 ? r : test_on(session, arguments, format, false, err);
}

const struct command runtime_test_command = {
    .name = "runtime test",
    .operands = "RUNTIME [PATH]",
    .least_words = 1,
    .most_words = 2,
    .summary = "Check that a runtime keeps the runtime contract",
    .details =
        "Deploys a probe function, calls it in many ways, and deletes it. PATH is the probe,\n"
        "for a runtime that comes with none. If no server is running, a throwaway one is\n"
        "used, which has the built-in runtimes.",
    .example = "kaon runtime test python",
    .flags = {format_flags, session_flags},
    .run = test_runtime,
};
