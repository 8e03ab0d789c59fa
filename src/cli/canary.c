#include "cli/canary.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/absence.h"
#include "cli/colour.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "model/canary.h"

enum { POLL_MS = 250, MOST_MISSES = 120, US_PER_MS = 1000 };

/* NULL if the function has no canary. The caller frees it. */
static char *describe(const json_t *function)
{
    struct canary_status status = canary_status_read(function);
    intmax_t revision = status.revision;
    switch (status.phase) {
    case CANARY_PENDING:
        return xasprintf("revision %jd takes no calls until it has loaded", revision);
    case CANARY_RUNNING:
        return xasprintf("revision %jd takes %jd%% of calls: %s", revision, (intmax_t)status.weight,
                         status.message);
    case CANARY_PROMOTED:
        return xasprintf("revision %jd was promoted: %s", revision, status.message);
    case CANARY_ROLLED_BACK:
        return xasprintf("revision %jd was rolled back: %s", revision, status.message);
    default:
        return NULL;
    }
}

void canary_advise(const json_t *function)
{
    struct canary_status status = canary_status_read(function);
    const char *name = reference_of(function).name;
    intmax_t serving = json_int_at(function, "status.readyRevision", 0);
    if (status.phase == CANARY_RUNNING)
        note("Revision %jd of %s takes %jd%% of calls, and revision %jd the rest. \"kaon canary "
             "wait %s%s\" follows it.",
             (intmax_t)status.revision, name, (intmax_t)status.weight, serving, name,
             namespace_flag(reference_of(function).namespace).text);
    else if (status.phase == CANARY_ROLLED_BACK)
        note("Revision %jd of %s was rolled back, and revision %jd is serving. \"kaon canary retry "
             "%s%s\" tries it again.",
             (intmax_t)status.revision, name, serving, name,
             namespace_flag(reference_of(function).namespace).text);
}

static void append_side(struct buffer *text, const json_t *side)
{
    int64_t calls = json_int_at(side, "calls", 0);
    buffer_printf(text, "\nrevision %jd: %s", (intmax_t)json_int_at(side, "revision", 0),
                  counted(calls, "call").text);
    if (calls)
        buffer_printf(text, ", %jd failed, p90 %.1fms", (intmax_t)json_int_at(side, "errors", 0),
                      (double)json_int_at(side, "p90Us", 0) / US_PER_MS);
}

void canary_print(const json_t *function, const json_t *activity)
{
    AUTO_FREE char *standing = describe(function);
    AUTO_BUFFER struct buffer text = {0};
    if (standing)
        buffer_printf(&text, "%s", standing);

    struct canary_rules rules = canary_rules_read(function);
    if (json_at(function, "spec.canary")) {
        buffer_printf(&text, "%snew revisions take ", standing ? "\n" : "");
        for (size_t i = 0; rules.steps[i] < CANARY_WHOLE; i++)
            buffer_printf(&text, "%jd%%, ", (intmax_t)rules.steps[i]);
        buffer_printf(&text, "then all; a step needs %s and %s",
                      duration_format(rules.interval_ms).text,
                      counted(rules.min_calls, "call").text);
    }
    const json_t *step = json_at(activity, "canary");
    if (step) {
        int64_t elapsed_ms = json_int_at(step, "elapsedMs", 0);
        buffer_printf(&text, "\nthis step has lasted %s",
                      duration_format(elapsed_ms - elapsed_ms % 1000).text);
        append_side(&text, json_at(step, "new"));
        append_side(&text, json_at(step, "old"));
    }
    print_labelled("Canary", buffer_string(&text));
}

static int post(struct session *session, struct reference function, const char *verb, json_t **ret,
                struct error *err)
{
    AUTO_FREE char *suffix = xasprintf("/canary/%s", verb);
    AUTO_FREE char *path = reference_path(function, suffix);
    int r = session_call(session, &(struct client_request){.method = "POST", .path = path}, NULL,
                         ret, err);
    return absence_explain(session, function, r, err);
}

int canary_retry(struct session *session, json_t **function, struct error *err)
{
    if (canary_status_read(*function).phase != CANARY_ROLLED_BACK)
        return 0;
    json_t *retried = NULL;
    int r = post(session, reference_of(*function), "retry", &retried, err);
    if (r == 0) {
        json_decref(*function);
        *function = retried;
    }
    return r;
}

static int decide(const struct arguments *arguments, const char *verb, struct error *err)
{
    const char *name = arguments->words[0];
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *function = NULL;
    int r = session_open_named(arguments, &session, err);
    if (r == 0)
        r = post(session, session_refer(session, KIND_FUNCTION, name), verb, &function, err);
    if (r == 0)
        r = session_sync(session, err);
    if (r == 0)
        print("function %s: revision %jd takes all calls", name,
              (intmax_t)json_int_at(function, "status.readyRevision", 0));
    return r;
}

static int run_promote(const struct arguments *arguments, struct error *err)
{
    return decide(arguments, "promote", err);
}

static int run_abort(const struct arguments *arguments, struct error *err)
{
    return decide(arguments, "abort", err);
}

static int run_retry(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[0];
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *function = NULL;
    int r = session_open_named(arguments, &session, err);
    if (r == 0)
        r = post(session, session_refer(session, KIND_FUNCTION, name), "retry", &function, err);
    if (r == 0)
        r = outcome_require(session, function, NULL, err);
    if (r < 0)
        return r;
    print("function %s is tried again as revision %jd", name,
          (intmax_t)json_int_at(function, "status.latestRevision", 0));
    canary_advise(function);
    return 0;
}

/* Waiting */

struct vigil {
    int64_t revision; /* the latest, when the wait began */
    char *said;
};

static void vigil_release(struct vigil *vigil)
{
    free(vigil->said);
}

/* -EINPROGRESS until the revision serves, or never will. */
static int look(struct vigil *vigil, const json_t *function, struct error *err)
{
    const char *name = reference_of(function).name;
    intmax_t latest = json_int_at(function, "status.latestRevision", 0);
    intmax_t serving = json_int_at(function, "status.readyRevision", 0);
    intmax_t revision = vigil->revision = vigil->revision ?: latest;
    AUTO_FREE char *standing = latest == revision ? describe(function) : NULL;

    if (serving == revision) {
        if (standing)
            print("function %s: %s", name, standing);
        else
            print("function %s: revision %jd takes all calls", name, serving);
        return 0;
    }
    if (latest != revision)
        return error_say(err, -ECANCELED, "function %s: revision %jd took the place of %jd", name,
                         latest, revision);
    if (canary_status_read(function).phase == CANARY_ROLLED_BACK)
        return error_say(err, -ECANCELED, "function %s: %s. Revision %jd is serving", name,
                         standing, serving);
    if (outcome_of(function) == OUTCOME_FAILED) {
        AUTO_FREE char *reason = outcome_explain(function);
        note_error("function %s: %s", name, reason);
        return error_reported(err);
    }
    if (standing && !text_equal(standing, vigil->said))
        note("%s", standing);
    replace_string(&vigil->said, standing);
    return -EINPROGRESS;
}

/* A canary outlasts a restart of the server, so this does too. */
static int run_wait(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = session_open_named(arguments, &session, err);
    if (r < 0)
        return r;

    struct reference reference = session_refer(session, KIND_FUNCTION, arguments->words[0]);
    CLEANUP(vigil_release) struct vigil vigil = {0};
    for (int misses = 0;; session_sleep(session, POLL_MS)) {
        AUTO_JSON json_t *function = NULL;
        r = absence_get(session, reference, &function, err);
        if (r < 0) {
            bool may_pass = r == -ECONNREFUSED || session_should_resume(r);
            if (!may_pass || !vigil.revision || ++misses > MOST_MISSES)
                return r;
            continue;
        }
        misses = 0;
        r = look(&vigil, function, err);
        if (r != -EINPROGRESS)
            return r < 0 ? r : session_sync(session, err);
    }
}

#define OF_A_FUNCTION \
    .operands = "FUNCTION", .least_words = 1, .most_words = 1, .flags = {session_flags}

const struct command canary_wait_command = {
    .name = "canary wait",
    OF_A_FUNCTION,
    .summary = "Follow a function's canary to its end",
    .details = "Succeeds once the latest revision takes all calls. Fails, saying why, if it is\n"
               "rolled back, does not load, or is replaced by another. Ctrl-C stops only the\n"
               "waiting.",
    .example = "kaon canary wait bill",
    .run = run_wait,
};

const struct command canary_promote_command = {
    .name = "canary promote",
    OF_A_FUNCTION,
    .summary = "Give a canary all calls now",
    .details = "It may be running, or have been rolled back.",
    .example = "kaon canary promote bill",
    .run = run_promote,
};

const struct command canary_abort_command = {
    .name = "canary abort",
    OF_A_FUNCTION,
    .summary = "Roll a canary back now",
    .details = "The old revision takes all calls again. The function keeps the canary's code and\n"
               "settings for its next deploy; \"kaon rollback\" puts those back too.",
    .example = "kaon canary abort bill",
    .run = run_abort,
};

const struct command canary_retry_command = {
    .name = "canary retry",
    OF_A_FUNCTION,
    .summary = "Start a canary that was rolled back again",
    .details = "Makes a new revision with the same code and settings, which begins at the first\n"
               "step.",
    .example = "kaon canary retry bill",
    .run = run_retry,
};
