#include "cli/fission/listing.h"

#include "base/text.h"
#include "cli/fission/noun.h"
#include "cli/output.h"
#include "cli/table.h"
#include "model/scalar.h"

const struct foreign_flag output_flags[] = {
    {{"output", "FORMAT", "json or yaml, in place of a table", .letter = 'o'}},
    {{0}},
};

/* A list shows its items, a reference its name and any other map its pairs. No space is added. */
static void append_cell(struct buffer *out, json_t *value)
{
    value = json_is_string(json_at(value, "name")) ? json_at(value, "name") : value;
    AUTO_FREE char *text = scalar_to_text(value);
    buffer_printf(out, "%s", text ?: "");

    size_t i;
    const char *key;
    json_t *item;
    json_array_foreach(value, i, item) {
        buffer_printf(out, "%s", i ? "," : "");
        append_cell(out, item);
    }
    i = 0;
    json_object_foreach(value, key, item) {
        buffer_printf(out, "%s%s:", i++ ? "," : "", key);
        append_cell(out, item);
    }
}

static void add_cell(struct table *table, const struct column *column, const json_t *object)
{
    AUTO_BUFFER struct buffer cell = {0};
    for (struct slice rest = slice_of(column->fields); rest.length && !cell.length;) {
        struct slice field = slice_split(&rest, ' ');
        AUTO_FREE char *path = xstrndup(field.data, field.length);
        append_cell(&cell, json_at(object, path));
    }
    table_add(table, "%s",
              cell.length || !column->fallback ? buffer_string(&cell) : column->fallback);
}

static void print_table(const struct column *columns, const json_t *objects)
{
    const char *headings[TABLE_MOST_COLUMNS + 1] = {NULL};
    for (size_t i = 0; columns[i].heading; i++)
        headings[i] = columns[i].heading;
    struct table table = {.headings = headings};
    for (size_t i = 0; i < json_array_size(objects); i++)
        for (const struct column *column = columns; column->heading; column++)
            add_cell(&table, column, json_array_get(objects, i));
    table_print(&table);
}

static int print_objects(const struct arguments *arguments, const struct column *columns,
                         const json_t *objects, const json_t *value, struct error *err)
{
    const char *format = arguments_value(arguments, "output", "wide");
    if (text_equal(format, "wide"))
        print_table(columns, objects);
    else if (text_equal(format, "json"))
        print_value(value, FORMAT_JSON);
    else if (text_equal(format, "yaml"))
        print_value(value, FORMAT_YAML);
    else
        return usage_error(err, "--output must be wide, json or yaml, not \"%s\"", format);
    return 0;
}

int listing_print(const struct arguments *arguments, const struct column *columns,
                  const json_t *entries, struct error *err)
{
    AUTO_JSON json_t *objects = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_array_append(objects, json_at(json_array_get(entries, i), "original"));
    return print_objects(arguments, columns, objects, objects, err);
}

static int list(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct noun *noun = subject;
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entries = NULL;
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = errand_select(&errand, noun->kind, NULL, NULL, &entries, err);
    return r < 0 ? r : listing_print(arguments, noun->columns, entries, err);
}

int listing_get(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct noun *noun = subject;
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *entry = NULL;
    int r = noun_open_named(noun, arguments, &errand, &entry, err);
    if (r < 0)
        return r;
    AUTO_JSON json_t *objects = json_pack("[O]", json_at(entry, "original"));
    return print_objects(arguments, noun->columns, objects, json_array_get(objects, 0), err);
}

const struct foreign_command list_verb = {
    .name = "list",
    .summary = "List those of the namespace",
    .flags = {output_flags},
    .run_on = list,
};

const struct foreign_command get_verb = {
    .name = "get",
    .summary = "Show one",
    .flags = {name_flags, output_flags},
    .run_on = listing_get,
};
