#include "base/clock.h"
#include "base/text.h"
#include "cli/absence.h"
#include "cli/log_reader.h"
#include "cli/moment.h"
#include "cli/revisions.h"
#include "model/revision.h"

enum { LOOK_EVERY_MS = 200 };

/* Builds */

static int await_end(struct session *session, const json_t *function, int64_t number,
                     struct error *err)
{
    for (;; session_sleep(session, LOOK_EVERY_MS)) {
        AUTO_JSON json_t *revision = NULL;
        int r = revision_fetch(session, function, number, &revision, err);
        if (r == 0 ? !build_is_under_way(revision_build_phase(revision))
                   : !session_should_resume(r))
            return r;
    }
}

/* wanted is 0 for the latest revision. */
static int show_build(struct session *session, struct log_query *query, int64_t wanted,
                      struct error *err)
{
    AUTO_JSON json_t *function = NULL;
    int r = absence_get(session, query->function, &function, err);
    if (!wanted)
        wanted = json_int_at(function, "status.latestRevision", 0);
    AUTO_JSON json_t *revision = NULL;
    if (r == 0)
        r = revision_fetch(session, function, wanted, &revision, err);
    if (r < 0)
        return r;
    if (revision_build_phase(revision) == BUILD_NOT_NEEDED)
        return error_say(err, -ENOENT, "revision %s needed no build", reference_of(revision).name);

    /* A revision that changed only settings has the build of an earlier one, and so its log. */
    query->build = json_int_at(revision, "status.build.from", wanted);
    AUTO_LOG_READER struct log_reader *reader = log_reader_start(session, query);
    r = query->follow ? await_end(session, function, query->build, err) : 0;
    if (r < 0)
        return r;
    log_reader_finish(reader);
    return log_reader_wait(reader, err);
}

/* The command */

/* Reads NAME, NAME@REVISION or NAME REVISION. The caller frees *ret_name. */
static int read_target(const struct arguments *arguments, char **ret_name, int64_t *ret_revision,
                       struct error *err)
{
    const char *word = arguments->words[0], *at = strchr(word, '@');
    const char *revision = at ? at + 1 : arguments_word(arguments, 1);
    *ret_name = xstrndup(word, strcspn(word, "@"));
    if (name_check(*ret_name, err) < 0)
        return WRONG_USAGE;
    if (revision && !arguments_has(arguments, "build"))
        return usage_error(err, "a revision is named only with --build");
    return revision ? revision_parse(*ret_name, revision, ret_revision, err) : 0;
}

static int show_logs(const struct arguments *arguments, struct error *err)
{
    struct timestamp since;
    const char *since_text = arguments_value(arguments, "since", NULL);
    struct log_query query = {
        .request = arguments_value(arguments, "request", NULL),
        .since = since_text ? since.text : NULL,
        .tail = arguments_value(arguments, "tail", NULL),
        .follow = arguments_has(arguments, "follow"),
    };
    if (query.tail && text_parse_number(slice_of(query.tail), &(int64_t){0}) < 0)
        return usage_error(err, "--tail must be a number of lines, not \"%s\"", query.tail);

    AUTO_FREE char *name = NULL;
    AUTO_SESSION struct session *session = NULL;
    int64_t revision = 0;
    int r = read_target(arguments, &name, &revision, err);
    if (r == 0)
        r = format_of(arguments, &query.format, err);
    if (r == 0 && since_text)
        r = moment_parse("since", since_text, &since, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    query.function = session_refer(session, KIND_FUNCTION, name);
    if (arguments_has(arguments, "build"))
        return show_build(session, &query, revision, err);
    AUTO_LOG_READER struct log_reader *reader = log_reader_start(session, &query);
    return absence_explain(session, query.function, log_reader_wait(reader, err), err);
}

static const struct flag log_flags[] = {
    {"follow", .help = "Go on printing new lines", .letter = 'f'},
    {"build", .help = "Print the log of a revision's build instead (the latest's)"},
    {"since", "DURATION|TIME", "Only lines newer than this"},
    {"request", "ID", "Only the lines of one call, by its Kaon-Request-Id"},
    {"tail", "N", "Only the last N lines"},
    {0},
};

const struct command logs_command = {
    .name = "logs",
    .operands = "FUNCTION [REVISION]",
    .least_words = 1,
    .most_words = 2,
    .summary = "Print what a function, or its build, has written",
    .details = "Each line has its time, its revision and the id of the call that wrote it. The\n"
               "platform's own lines, such as timeouts, start with \"kaon:\". With --build, -f\n"
               "ends when the build does.",
    .example = "kaon logs hello --since 1h",
    .flags = {log_flags, format_flags, session_flags},
    .run = show_logs,
};
