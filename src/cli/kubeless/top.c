/* `kubeless function top`. Kubeless has a row for each method; Kaon counts them together. */
#include <inttypes.h>

#include "cli/kubeless/commands.h"
#include "cli/sample.h"
#include "compat/kubeless/kubeless.h"

/* Kubeless leaves out of its JSON whatever is zero. */
static void set_unless_zero(json_t *row, const char *field, json_t *number)
{
    if (json_number_value(number) != 0)
        json_object_set(row, field, number);
    json_decref(number);
}

static json_t *make_row(const struct function_sample *function)
{
    double seconds = (double)function->duration.sum_us / 1e6;
    int64_t timed = histogram_count(&function->duration);
    json_t *row =
        json_pack("{ss ss}", "function", function->name, "namespace", function->namespace);
    set_unless_zero(row, "total_calls", json_integer(function->calls));
    set_unless_zero(row, "total_failures", json_integer(function->failed));
    set_unless_zero(row, "total_duration_seconds", json_real(seconds));
    set_unless_zero(row, "avg_duration_seconds", json_real(timed ? seconds / (double)timed : 0));
    return row;
}

static void print_rows(const json_t *rows)
{
    struct table table = {
        .headings = (const char *const[]){"NAME", "NAMESPACE", "METHOD", "TOTAL_CALLS",
                                          "TOTAL_FAILURES", "TOTAL_DURATION_SECONDS",
                                          "AVG_DURATION_SECONDS", "MESSAGE", NULL},
    };
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row) {
        table_add_text(&table, row, "function");
        table_add_text(&table, row, "namespace");
        table_add_text(&table, row, "method");
        table_add(&table, "%" PRId64, json_int_at(row, "total_calls", 0));
        table_add(&table, "%" PRId64, json_int_at(row, "total_failures", 0));
        table_add(&table, "%.6f", json_number_value(json_at(row, "total_duration_seconds")));
        table_add(&table, "%.6f", json_number_value(json_at(row, "avg_duration_seconds")));
        table_add_text(&table, row, "message");
    }
    table_print(&table);
}

/* Entries as imports.h has them: all in order of name, or the one. */
static int find_functions(struct session *session, const char *name, json_t **ret,
                          struct error *err)
{
    struct foreign_reference reference = {KUBELESS, "Function", *name ? name : NULL};
    if (!reference.name)
        return imports_list(session, reference, ret, err);
    json_t *entry = NULL;
    int r = imports_get(session, reference, &entry, err);
    if (r == 0)
        *ret = json_pack("[o]", entry);
    return r;
}

static int top(const struct arguments *arguments, struct error *err)
{
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *entries = NULL;
    AUTO_SAMPLE struct sample *sample = NULL;
    int r = resource_format(arguments, &format, err);
    if (r == 0)
        r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = find_functions(session, arguments_value(arguments, "function", ""), &entries, err);
    if (r == 0)
        r = sample_take(session, false, &sample, err);
    if (r != 0)
        return r;

    AUTO_JSON json_t *rows = json_array();
    size_t index;
    const json_t *entry;
    json_array_foreach(entries, index, entry) {
        const char *name = json_text_at(resource_native(entry), "metadata.name", "");
        json_array_append_new(rows, make_row(sample_of(sample, session->namespace, name)));
    }
    if (format == FORMAT_TEXT)
        print_rows(rows);
    else
        print_value(rows, format);
    sample_note_gaps(sample);
    return 0;
}

const struct foreign_command kubeless_top_command = {
    .name = "top",
    .aliases = "stats",
    .summary = "Show each function's calls, failures and time",
    .flags = {(const struct foreign_flag[]){
                  {{"function", "NAME", "Only this one", .letter = 'f'}},
                  {{0}},
              },
              resource_read_flags},
    .run = top,
};
