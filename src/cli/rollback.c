#include "cli/absence.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/revisions.h"

static int rollback(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[0], *revision = arguments_word(arguments, 1);
    AUTO_JSON json_t *body = json_object();
    AUTO_SESSION struct session *session = NULL;
    int64_t number = 0;
    int r = name_check(name, err) < 0 ? WRONG_USAGE : 0;
    if (r == 0 && revision)
        r = revision_parse(name, revision, &number, err);
    if (number)
        json_object_set_new(body, "revision", json_integer(number));
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r < 0)
        return r;

    struct reference reference = session_refer(session, KIND_FUNCTION, name);
    AUTO_FREE char *path = reference_path(reference, "/rollback");
    struct client_request request = {.method = "POST", .path = path, .json = body};
    AUTO_JSON json_t *function = NULL;
    r = session_call(session, &request, NULL, &function, err);
    absence_explain(session, reference, r, err);
    if (r == 0)
        r = outcome_require(session, function, NULL, err);
    if (r == 0)
        print("function %s rolled back: revision %jd is ready", name,
              (intmax_t)json_int_at(function, "status.latestRevision", 0));
    return r;
}

const struct command rollback_command = {
    .name = "rollback",
    .operands = "FUNCTION [REVISION]",
    .least_words = 1,
    .most_words = 2,
    .summary = "Serve a function's earlier code and settings again",
    .details = "Makes a new revision from an old one: by default the last that worked before the\n"
               "present one. Scale and labels stay. \"kaon get revisions FUNCTION\" lists them.",
    .example = "kaon rollback hello 1",
    .flags = {session_flags},
    .run = rollback,
};
