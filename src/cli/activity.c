#include "cli/activity.h"

#include "base/units.h"
#include "cli/colour.h"
#include "cli/output.h"
#include "cli/table.h"

enum { MOST_ROWS = 20, MOST_FAILURES = 10 };

void print_list(const char *heading, const json_t *texts)
{
    if (json_array_size(texts))
        print_in(TONE_STRONG, "\n%s:", heading);
    size_t i;
    json_t *text;
    json_array_foreach(texts, i, text) {
        AUTO_FREE char *lines = indent("    ", json_text_at(text, "", ""));
        if (*lines)
            print("  - %s", lines + strlen("    "));
    }
}

static void add_memory(struct table *table, const json_t *row)
{
    int64_t bytes = json_int_at(row, "memoryBytes", 0);
    table_add(table, "%s", bytes ? size_format(bytes).text : "");
}

static double milliseconds_at(const json_t *row, const char *field)
{
    return (double)json_int_at(row, field, 0) / 1000;
}

static void add_instance(struct table *table, const json_t *row)
{
    const json_t *id = json_at(row, "id");
    (json_is_string(id) ? table_add_text : table_add_number)(table, row, "id");
    table_add_number(table, row, "revision");
    table_add_text(table, row, "state");
    table_add_text(table, row, "start");
    table_add_number(table, row, "slots");
    table_add_count(table, json_int_at(row, "pid", 0));
    add_memory(table, row);
}

static void add_frozen(struct table *table, const json_t *row)
{
    table_add_text(table, row, "kind");
    table_add_number(table, row, "revision");
    add_memory(table, row);
}

static void add_decision(struct table *table, const json_t *row)
{
    table_add_text(table, row, "time");
    table_add_number(table, row, "revision");
    table_add(table, "%jd -> %jd", (intmax_t)json_int_at(row, "from", 0),
              (intmax_t)json_int_at(row, "to", 0));
    table_add_text(table, row, "reason");
}

static void add_start(struct table *table, const json_t *row)
{
    AUTO_BUFFER struct buffer phases = {0};
    size_t i;
    json_t *phase;
    json_array_foreach(json_at(row, "phases"), i, phase)
        buffer_printf(&phases, "%s%s %.1fms", i ? ", " : "", json_text_at(phase, "name", ""),
                      milliseconds_at(phase, "us"));
    table_add_text(table, row, "time");
    table_add(table, "%s%s", json_text_at(row, "kind", ""),
              json_bool_at(row, "template", false) ? " (template)" : "");
    table_add_number(table, row, "revision");
    table_add(table, "%.1fms", milliseconds_at(row, "totalUs"));
    table_add(table, "%s", buffer_string(&phases));
}

static const struct section {
    const char *field, *title;
    const char *headings[TABLE_MOST_COLUMNS];
    void (*add)(struct table *table, const json_t *row);
} sections[] = {
    {"instances",
     "Instances",
     {"ID", "REVISION", "STATE", "START", "SLOTS", "PID", "MEMORY"},
     add_instance},
    {"frozen", "Frozen", {"KIND", "REVISION", "MEMORY"}, add_frozen},
    {"decisions",
     "Recent scaling decisions",
     {"TIME", "REVISION", "INSTANCES", "REASON"},
     add_decision},
    {"starts", "Recent starts", {"TIME", "KIND", "REVISION", "TOOK", "PHASES"}, add_start},
};

static void print_section(const struct section *section, const json_t *rows)
{
    size_t count = json_array_size(rows), shown = MIN(count, MOST_ROWS);
    if (count == 0)
        return;
    if (shown < count)
        print_in(TONE_STRONG, "\n%s (the last %zu of %zu; -o json has all):", section->title, shown,
                 count);
    else
        print_in(TONE_STRONG, "\n%s:", section->title);
    struct table table = {.headings = section->headings, .margin = "  "};
    for (size_t i = count - shown; i < count; i++)
        section->add(&table, json_array_get(rows, i));
    table_print(&table);
}

/* A message may be a whole stack trace, which no table could hold. */
static void print_failures(const json_t *failures)
{
    AUTO_JSON json_t *texts = json_array();
    size_t count = json_array_size(failures);
    for (size_t i = count - MIN(count, MOST_FAILURES); i < count; i++) {
        const json_t *failure = json_array_get(failures, i);
        json_array_append_new(texts, json_sprintf("%s  %s", json_text_at(failure, "time", ""),
                                                  json_text_at(failure, "message", "")));
    }
    print_list("Recent failures", texts);
}

void activity_print(const json_t *activity)
{
    for (size_t i = 0; i < ARRAY_LEN(sections); i++)
        print_section(&sections[i], json_at(activity, sections[i].field));
    print_failures(json_at(activity, "failures"));
}
