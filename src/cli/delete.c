#include "cli/absence.h"
#include "cli/colour.h"
#include "cli/mistakes.h"
#include "cli/output.h"
#include "cli/session.h"

static int delete_objects(const struct arguments *arguments, struct error *err)
{
    const struct kind *kind;
    if (kind_read(arguments->words[0], &kind, err) < 0)
        return WRONG_USAGE;
    if (!kind->spec)
        return usage_error(err, "%s are read-only, and go with their function", kind->plural);
    for (size_t i = 1; i < arguments->word_count; i++)
        if (name_check(arguments->words[i], err) < 0)
            return WRONG_USAGE;

    AUTO_SESSION struct session *session = NULL;
    int r = session_open(arguments, &session, err);
    if (r < 0)
        return r;

    bool failed = false;
    for (size_t i = 1; i < arguments->word_count; i++) {
        const char *name = arguments->words[i];
        struct reference reference = session_refer(session, kind->id, name);
        AUTO_FREE char *path = reference_path(reference, "");
        struct client_request request = {.method = "DELETE", .path = path};
        r = session_call(session, &request, NULL, NULL, err);
        if (r == -ECONNREFUSED)
            return r;
        if (!failed) /* Once is enough, and a script may name thousands that have gone. */
            absence_explain(session, reference, r, err);
        if (r < 0)
            note_error("%s", err->message);
        else
            print("%s %s deleted", kind->singular, name);
        failed |= r < 0;
    }
    r = session_sync(session, err);
    return failed ? error_reported(err) : r;
}

const struct command delete_command = {
    .name = "delete",
    .operands = "KIND NAME...",
    .least_words = 2,
    .most_words = SIZE_MAX,
    .summary = "Delete objects",
    .details = "A function takes with it its revisions, its logs and the route that --route made.",
    .example = "kaon delete function hello",
    .flags = {session_flags},
    .run = delete_objects,
};
