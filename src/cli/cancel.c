#include "cli/absence.h"
#include "cli/output.h"
#include "cli/session.h"

static int cancel(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[0];
    AUTO_SESSION struct session *session = NULL;
    int r = name_check(name, err) < 0 ? WRONG_USAGE : session_open(arguments, &session, err);
    if (r < 0)
        return r;

    struct reference reference = session_refer(session, KIND_FUNCTION, name);
    AUTO_FREE char *path = reference_path(reference, "/cancel");
    struct client_request request = {.method = "POST", .path = path};
    AUTO_JSON json_t *revision = NULL;
    r = session_call(session, &request, NULL, &revision, err);
    if (r == 0)
        print("the build of %s is cancelled", reference_of(revision).name);
    return absence_explain(session, reference, r, err);
}

const struct command cancel_command = {
    .name = "cancel",
    .operands = "FUNCTION",
    .least_words = 1,
    .most_words = 1,
    .summary = "Stop a function's build",
    .details = "The build may be queued or running. What was being served goes on being served,\n"
               "and the next deploy builds again.",
    .example = "kaon cancel hello",
    .flags = {session_flags},
    .run = cancel,
};
