/* `kaon audit`. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/moment.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/table.h"

#define SPACES "/v1/namespaces/"

enum { HIGHEST_LIMIT = 10000 };

static const struct flag audit_flags[] = {
    {"since", "TIME", "Only from then on: 1h, or 2030-01-31T09:00:00Z"},
    {"before", "TIME", "Only what came earlier"},
    {"token", "TOKEN", "Only what the token of that name did"},
    {"limit", "N", "How many of the latest (100)"},
    {0},
};

/* "functions/bill" for /v1/namespaces/shop/functions/bill. */
static void add_subject(struct table *table, const json_t *record)
{
    struct slice path = slice_of(json_text_at(record, "path", ""));
    if (slice_starts_with(path, SLICE(SPACES))) {
        path = slice_skip(path, strlen(SPACES));
        slice_split(&path, '/');
    } else if (slice_starts_with(path, SLICE("/v1/"))) {
        path = slice_skip(path, strlen("/v1/"));
    }
    const char *name = json_text_at(record, "name", NULL);
    table_add(table, "%.*s%s%s", SLICE_ARGS(path), name ? "/" : "", name ?: "");
}

static void add_outcome(struct table *table, const json_t *record)
{
    int64_t status = json_int_at(record, "status", 200);
    const char *fields = json_text_at(record, "fields", NULL);
    if (status == 0)
        table_add(table, "unknown: the client left");
    else if (status >= 400)
        table_add(table, "%s (%" PRId64 ")", status < 500 ? "refused" : "failed", status);
    else
        table_add(table, "%s%s%s", json_text_at(record, "change", "done"), fields ? ": " : "",
                  fields ?: "");
}

static void print_records(const json_t *records)
{
    static const char *const headings[] = {"TIME",   "TOKEN",   "FROM",    "NAMESPACE",
                                           "METHOD", "SUBJECT", "OUTCOME", NULL};
    struct table table = {.headings = headings};
    int64_t omitted = 0;
    size_t i;
    json_t *record;
    json_array_foreach(records, i, record) {
        table_add(&table, "%.19sZ", json_text_at(record, "time", ""));
        table_add_text(&table, record, "token");
        table_add_text(&table, record, "peer");
        table_add_text(&table, record, "namespace");
        table_add_text(&table, record, "method");
        add_subject(&table, record);
        add_outcome(&table, record);
        omitted += json_int_at(record, "omitted", 0);
    }
    table_print(&table);
    if (omitted)
        note("Not recorded: %s, for want of a valid token or of room on the disk.",
             counted(omitted, "request").text);
}

static int add_moment(struct buffer *path, const struct arguments *arguments, const char *flag,
                      struct error *err)
{
    const char *text = arguments_value(arguments, flag, NULL);
    struct timestamp moment = {""};
    int r = text ? moment_parse(flag, text, &moment, err) : 0;
    client_add_parameter(path, flag, moment.text);
    return r;
}

static int show_audit(const struct arguments *arguments, struct error *err)
{
    enum format format;
    int64_t limit;
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = arguments_count(arguments, "limit", HIGHEST_LIMIT, &limit, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_BUFFER struct buffer path = {0};
    if (arguments_has(arguments, "namespace"))
        buffer_printf(&path, SPACES "%s/audit", session->namespace);
    else
        buffer_printf(&path, "/v1/audit");
    client_add_parameter(&path, "token", arguments_value(arguments, "token", NULL));
    client_add_parameter(&path, "limit", arguments_value(arguments, "limit", NULL));
    r = add_moment(&path, arguments, "since", err);
    if (r == 0)
        r = add_moment(&path, arguments, "before", err);

    struct client_request request = {.path = buffer_string(&path)};
    AUTO_JSON json_t *list = NULL;
    if (r == 0)
        r = session_call(session, &request, NULL, &list, err);
    if (r < 0)
        return r;
    if (format != FORMAT_TEXT)
        print_value(list, format);
    else if (json_array_size(json_at(list, "items")))
        print_records(json_at(list, "items"));
    else
        note("The audit log has nothing of the kind.");
    return 0;
}

const struct command audit_command = {
    .name = "audit",
    .summary = "Show who changed what, and who was refused",
    .details = "Without -n, in every namespace that your token is for. It needs the role admin.",
    .example = "kaon audit --since 24h --token ci",
    .flags = {audit_flags, format_flags, session_flags},
    .run = show_audit,
};
