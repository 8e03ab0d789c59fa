/* `kaon top`: what each function is doing, from the difference between two samples. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/absence.h"
#include "cli/colour.h"
#include "cli/mistakes.h"
#include "cli/output.h"
#include "cli/sample.h"
#include "cli/table.h"

#define SORT_COLUMNS "calls|failed|latency|cpu|memory|lag|name"
#define CLEAR_SCREEN "\033[H\033[2J"

enum {
    SHORTEST_INTERVAL_MS = 100,
    FIRST_LIVE_INTERVAL_MS = 500,
    LINES_BESIDE_ROWS = 4,
};

/* Each is a field of a row, and the largest comes first. */
static const struct order {
    const char *name, *field;
} orders[] = {
    {"calls", "callsPerSecond"},
    {"failed", "failedPerSecond"},
    {"latency", "p99Seconds"},
    {"cpu", "cpu"},
    {"memory", "memoryBytes"},
    {"lag", "lag"},
    {"name", NULL},
};

struct view {
    struct session *session;
    const char *only; /* a function's name, or NULL */
    bool of_all, is_live;
    const struct order *order;
    int64_t interval_ms;
    enum format format;
};

/* Rows */

/* A counter that has fallen has started again from zero. */
static int64_t growth(int64_t before, int64_t now)
{
    return now >= before ? now - before : now;
}

static json_t *quantile_since(const struct histogram *before, const struct histogram *now,
                              double share)
{
    struct histogram recent = {0};
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        recent.buckets[i] = growth(before->buckets[i], now->buckets[i]);
    int64_t us = histogram_quantile(&recent, share);
    return us < 0 ? json_null() : json_real((double)us / 1e6);
}

static json_t *make_row(const struct function_sample *before, const struct function_sample *now,
                        double seconds)
{
    const struct {
        const char *field;
        json_t *value;
    } cells[] = {
        {"namespace", json_string(now->namespace)},
        {"name", json_string(now->name)},
        {"calls", json_integer(now->calls)},
        {"failed", json_integer(now->failed)},
        {"callsPerSecond", json_real((double)growth(before->calls, now->calls) / seconds)},
        {"failedPerSecond", json_real((double)growth(before->failed, now->failed) / seconds)},
        {"p50Seconds", quantile_since(&before->duration, &now->duration, 0.5)},
        {"p99Seconds", quantile_since(&before->duration, &now->duration, 0.99)},
        {"running", json_integer(now->running)},
        {"waiting", json_integer(now->waiting)},
        {"lag", json_integer(now->lag)},
        {"instances", json_integer(now->instances)},
        {"cpu", json_real((double)growth(before->cpu_us, now->cpu_us) / 1e6 / seconds)},
        {"memoryBytes", json_integer(now->memory_bytes)},
    };
    json_t *row = json_object();
    for (size_t i = 0; i < ARRAY_LEN(cells); i++)
        json_object_set_new(row, cells[i].field, cells[i].value);
    return row;
}

static double number_at(const json_t *row, const char *field)
{
    return json_number_value(json_at(row, field));
}

static int compare_rows(const void *left, const void *right, void *arg)
{
    const struct order *order = arg;
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    double lead = order->field ? number_at(a, order->field) - number_at(b, order->field) : 0;
    if (lead != 0)
        return lead > 0 ? -1 : 1;
    return strcmp(json_text_at(a, "namespace", ""), json_text_at(b, "namespace", ""))
               ?: strcmp(json_text_at(a, "name", ""), json_text_at(b, "name", ""));
}

static json_t *make_rows(const struct view *view, struct sample *before, struct sample *now)
{
    if (view->only)
        sample_of(now, view->session->namespace, view->only);
    double seconds = (double)MAX(now->time_ms - before->time_ms, 1) / 1000;

    AUTO_FREE json_t **rows = xcalloc(map_size(&now->functions) + 1, sizeof(json_t *));
    size_t count = 0;
    MAP_FOR_EACH(entry, &now->functions) {
        const struct function_sample *function = entry->value;
        if (!view->only || text_equal(function->name, view->only))
            rows[count++] =
                make_row(sample_of(before, function->namespace, function->name), function, seconds);
    }
    qsort_r(rows, count, sizeof(json_t *), compare_rows, (void *)view->order);

    json_t *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(sorted, rows[i]);
    return sorted;
}

/* Showing */

static void add_rate(struct table *table, double rate)
{
    table_add(table, "%.*f", rate > 0 && rate < 100 ? 1 : 0, rate);
}

static void add_latency(struct table *table, const json_t *seconds)
{
    double ms = json_number_value(seconds) * 1000;
    if (json_is_null(seconds))
        table_add(table, "%s", "");
    else if (ms < 1000)
        table_add(table, "%.*fms", ms < 10 ? 1 : 0, ms);
    else
        table_add(table, "%.1fs", ms / 1000);
}

static void add_row(struct table *table, const json_t *row, bool with_namespace)
{
    const char *name = json_text_at(row, "name", "");
    if (with_namespace)
        table_add(table, "%s/%s", json_text_at(row, "namespace", ""), name);
    else
        table_add(table, "%s", name);
    table_add_number(table, row, "calls");
    table_add_number(table, row, "failed");
    add_rate(table, number_at(row, "callsPerSecond"));
    add_rate(table, number_at(row, "failedPerSecond"));
    add_latency(table, json_at(row, "p50Seconds"));
    add_latency(table, json_at(row, "p99Seconds"));
    table_add_number(table, row, "waiting");
    table_add_number(table, row, "lag");
    table_add_number(table, row, "instances");
    table_add(table, "%.0f%%", number_at(row, "cpu") * 100);
    table_add(table, "%s", size_format(json_int_at(row, "memoryBytes", 0)).text);
}

static size_t rows_that_fit(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row > LINES_BESIDE_ROWS ? (size_t)size.ws_row - LINES_BESIDE_ROWS : SIZE_MAX;
}

static void print_rows(const struct view *view, const json_t *rows)
{
    size_t count = json_array_size(rows), shown = count;
    if (view->is_live) {
        fputs(terminal_is_capable(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
        shown = MIN(count, rows_that_fit());
    }
    struct table table = {
        .headings =
            (const char *const[]){"NAME", "CALLS", "FAILED", "CALLS/S", "FAILED/S", "P50", "P99",
                                  "WAITING", "LAG", "INSTANCES", "CPU", "MEMORY", NULL},
    };
    for (size_t i = 0; i < shown; i++)
        add_row(&table, json_array_get(rows, i), view->of_all);
    table_print(&table);
    if (shown < count)
        print("and %zu more", count - shown);
    fflush(stdout);
    if (count == 0)
        note("No function has run since the server started.");
}

/* Leaves the new sample in *last. */
static int show_next(const struct view *view, struct sample **last, struct error *err)
{
    AUTO_SAMPLE struct sample *before = take_ptr(last);
    int r = sample_take(view->session, view->of_all, last, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *rows = make_rows(view, before, *last);
    if (view->format == FORMAT_TEXT)
        print_rows(view, rows);
    else
        print_value(rows, view->format);
    sample_note_gaps(*last);
    return 0;
}

/* The command */

static int read_order(const char *name, const struct order **ret, struct error *err)
{
    for (*ret = orders; *ret < orders + ARRAY_LEN(orders); ++*ret)
        if (text_equal((*ret)->name, name))
            return 0;
    return choice_check("--sort", SORT_COLUMNS, name, err);
}

static int read_view(const struct arguments *arguments, struct view *view, struct error *err)
{
    view->only = arguments_word(arguments, 0);
    view->of_all = arguments_has(arguments, "all-namespaces");
    if (view->only && view->of_all)
        return usage_error(err, "give a function's name or --all-namespaces, not both");
    if (view->only && name_check(view->only, err) < 0)
        return WRONG_USAGE;
    if (duration_parse(arguments_value(arguments, "interval", "2s"), &view->interval_ms, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--interval");
    if (view->interval_ms < SHORTEST_INTERVAL_MS)
        return usage_error(err, "--interval must be at least %dms", SHORTEST_INTERVAL_MS);

    int r = read_order(arguments_value(arguments, "sort", "calls"), &view->order, err);
    if (r == 0)
        r = format_of(arguments, &view->format, err);
    view->is_live =
        view->format == FORMAT_TEXT && isatty(STDOUT_FILENO) && !arguments_has(arguments, "once");
    return r;
}

static int top(const struct arguments *arguments, struct error *err)
{
    struct view view = {0};
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *function = NULL;
    AUTO_SAMPLE struct sample *last = NULL;
    int r = read_view(arguments, &view, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r == 0 && view.only)
        r = absence_get(session, session_refer(session, KIND_FUNCTION, view.only), &function, err);
    if (r == 0)
        r = sample_take(session, view.of_all, &last, err);
    if (r != 0)
        return r;

    view.session = session;
    session_sleep(session,
                  view.is_live ? MIN(view.interval_ms, FIRST_LIVE_INTERVAL_MS) : view.interval_ms);
    while ((r = show_next(&view, &last, err)) == 0 && view.is_live)
        session_sleep(session, view.interval_ms);
    return r;
}

static const struct flag top_flags[] = {
    {"all-namespaces", .help = "Show the functions of every namespace", .letter = 'A'},
    {"sort", SORT_COLUMNS, "The order of the rows (calls)"},
    {"interval", "DURATION", "What rates and latencies are measured over (2s)"},
    {"once", .help = "Print one table and end, even on a terminal"},
    {0},
};

const struct command top_command = {
    .name = "top",
    .operands = "[FUNCTION]",
    .most_words = 1,
    .summary = "Show calls, latency, CPU and memory by function",
    .details = "On a terminal it goes on until Ctrl-C. CALLS and FAILED count from the routers'\n"
               "start, and a call has failed if its status is 5xx.",
    .example = "kaon top --sort memory",
    .flags = {top_flags, format_flags, session_flags},
    .run = top,
};
