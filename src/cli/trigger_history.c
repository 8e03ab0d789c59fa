#include "base/units.h"
#include "cli/absence.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/table.h"

enum { USUAL_RECORDS = 20, MOST_RECORDS = 1000 };

static void add_record(struct table *table, const json_t *record)
{
    int64_t took = json_int_at(record, "durationMs", -1), count = json_int_at(record, "count", 1);
    const char *outcome = json_text_at(record, "outcome", "");
    table_add_text(table, record, "time");
    if (count > 1)
        table_add(table, "%s (%jd)", outcome, (intmax_t)count);
    else
        table_add(table, "%s", outcome);
    table_add_text(table, record, "function");
    table_add_count(table, json_int_at(record, "attempt", 0));
    table_add_count(table, json_int_at(record, "status", 0));
    table_add(table, "%s", took < 0 ? "" : duration_format(took).text);
    table_add_text(table, record, "event");
    table_add_text(table, record, "message");
}

static void print_records(const json_t *records)
{
    static const char *const headings[] = {"TIME", "OUTCOME", "FUNCTION", "ATTEMPT", "STATUS",
                                           "TOOK", "EVENT",   "MESSAGE",  NULL};
    struct table table = {.headings = headings};
    for (size_t i = 0; i < json_array_size(records); i++)
        add_record(&table, json_array_get(records, i));
    table_print(&table);
}

static int show_history(const struct arguments *arguments, struct error *err)
{
    enum format format;
    int64_t limit = USUAL_RECORDS;
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = arguments_count(arguments, "tail", MOST_RECORDS, &limit, err);
    if (r == 0)
        r = session_open_named(arguments, &session, err);
    if (r != 0)
        return r;

    struct reference trigger = session_refer(session, KIND_TRIGGER, arguments->words[0]);
    AUTO_FREE char *suffix = xasprintf("/history?limit=%jd", (intmax_t)limit);
    AUTO_JSON json_t *history = NULL;
    r = session_get(session, trigger, suffix, &history, err);
    if (r < 0)
        return absence_explain(session, trigger, r, err);

    const json_t *records = json_at(history, "items");
    if (format != FORMAT_TEXT)
        print_value(history, format);
    else if (json_array_size(records))
        print_records(records);
    else
        note("Trigger %s has no history yet.", trigger.name);
    return 0;
}

static const struct flag history_flags[] = {
    {"tail", "N", "How many of the last records (20; 1000 are kept)"},
    {0},
};

const struct command trigger_history_command = {
    .name = "trigger history",
    .operands = "TRIGGER",
    .least_words = 1,
    .most_words = 1,
    .summary = "Show what came of a trigger's last events",
    .details = "With -o json, each call also has its request id, for \"kaon logs --request\".",
    .example = "kaon trigger history nightly",
    .flags = {history_flags, format_flags, session_flags},
    .run = show_history,
};
