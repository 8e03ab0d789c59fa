#include "cli/table.h"

#include <locale.h>
#include <wchar.h>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/output.h"

enum { GAP = 2, WIDEST_COLUMN = 64 };

void table_add(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    for (char *space = text; (space = strpbrk(space, "\n\t"));)
        *space = ' ';

    if (table->cell_count == table->capacity) {
        table->capacity = MAX(2 * table->capacity, TABLE_MOST_COLUMNS);
        table->cells = xrealloc(table->cells, table->capacity, sizeof *table->cells);
    }
    struct buffer safe = {0};
    text_append_printable(&safe, slice_of(*text ? text : "-"));
    table->cells[table->cell_count++] = buffer_take(&safe);
}

void table_add_text(struct table *table, const json_t *object, const char *field)
{
    table_add(table, "%s", json_text_at(object, field, ""));
}

void table_add_number(struct table *table, const json_t *object, const char *field)
{
    table_add(table, "%jd", (intmax_t)json_int_at(object, field, 0));
}

void table_add_count(struct table *table, int64_t count)
{
    if (count)
        table_add(table, "%jd", (intmax_t)count);
    else
        table_add(table, "-");
}

void table_add_age(struct table *table, const char *time)
{
    table_add(table, "%s", age_of(time).text);
}

/* In a terminal's columns. The thread's locale must be UTF-8 for more than ASCII to count right. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    mbstate_t state = {0};
    for (struct slice rest = slice_of(text); rest.length;) {
        wchar_t letter;
        size_t length = mbrtowc(&letter, rest.data, rest.length, &state);
        if (length > rest.length)
            return width + rest.length;
        /* A character that is newer than the C library takes some room all the same. */
        width += wcwidth(letter) < 0 ? 1 : (size_t)wcwidth(letter);
        rest = slice_skip(rest, length);
    }
    return width;
}

static void measure_row(struct table *table, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t width = width_of(cells[i]);
        table->widths[i] = CLAMP(width, table->widths[i], WIDEST_COLUMN);
    }
}

static enum tone tone_of_cell(const char *heading, const char *cell)
{
    bool is_state = text_equal(heading, "STATE") || text_equal(heading, "OUTCOME") ||
                    text_equal(heading, "BUILD");
    return is_state ? tone_of_state(cell) : TONE_PLAIN;
}

static void print_row(const struct table *table, const char *const *cells, size_t count)
{
    struct line line = {0};
    line_add(&line, TONE_PLAIN, "%s", table->margin ?: "");
    for (size_t i = 0; i < count; i++) {
        size_t width = width_of(cells[i]);
        size_t padding = i + 1 < count ? MAX(table->widths[i], width) - width + GAP : 0;
        enum tone tone =
            cells == table->headings ? TONE_STRONG : tone_of_cell(table->headings[i], cells[i]);
        line_add(&line, tone, "%s", cells[i]);
        line_add(&line, TONE_PLAIN, "%*s", (int)padding, "");
    }
    line_end(&line);
}

void table_print(struct table *table)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t outer = uselocale(utf8);
    size_t columns = 0;
    while (table->headings[columns])
        columns++;

    const char *const *cells = (const char *const *)table->cells;
    measure_row(table, table->headings, columns);
    for (size_t i = 0; i < table->cell_count; i += columns)
        measure_row(table, cells + i, columns);
    if (!table->begun)
        print_row(table, table->headings, columns);
    for (size_t i = 0; i < table->cell_count; i += columns)
        print_row(table, cells + i, columns);
    table->begun = true;

    uselocale(outer);
    if (utf8)
        freelocale(utf8);
    while (table->cell_count)
        free(table->cells[--table->cell_count]);
    free(take_ptr(&table->cells));
    table->capacity = 0;
}
