#include "base/clock.h"
#include "cli/output.h"
#include "cli/session.h"

static int collect(const struct arguments *arguments, struct error *err)
{
    struct client_request request = {.method = "POST", .path = "/v1/gc", .timeout_ms = HOUR_MS};
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *removed = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r == 0)
        r = session_call(session, &request, NULL, &removed, err);
    if (r != 0)
        return r;

    if (format != FORMAT_TEXT)
        print_value(removed, format);
    else
        print("%s and %s removed, freeing %.1f MiB",
              counted(json_int_at(removed, "revisions", 0), "revision").text,
              counted(json_int_at(removed, "bundles", 0), "bundle").text,
              (double)json_int_at(removed, "bytes", 0) / MIB);
    return 0;
}

const struct command gc_command = {
    .name = "gc",
    .summary = "Remove old revisions and unused code now",
    .details = "The server does so by itself after each deploy and deletion. This also covers\n"
               "functions that have not been deployed since keepRevisions was lowered.",
    .example = "kaon gc",
    .flags = {format_flags, session_flags},
    .run = collect,
};
