/* table.h: rows of text, printed in aligned columns. Those headed STATE, OUTCOME or BUILD get
 * the colours of their states. */
#pragma once

#include "base/json.h"

enum { TABLE_MOST_COLUMNS = 12 };

/* Start with {.headings = ...}, which ends with NULL, and optionally a margin. */
struct table {
    const char *const *headings;
    const char *margin; /* stands before each line */

    char **cells;
    size_t cell_count, capacity;
    size_t widths[TABLE_MOST_COLUMNS];
    bool begun; /* the headings have been printed */
};

/* Adds the next cell; rows fill from the left. An empty one shows as "-". */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints and forgets the rows so far. Later ones line up with them as far as they can. */
void table_print(struct table *table);

/* The value at a dotted path of object. */
void table_add_text(struct table *table, const json_t *object, const char *field);
void table_add_number(struct table *table, const json_t *object, const char *field);

/* A number, of which 0 means none. */
void table_add_count(struct table *table, int64_t count);

/* As age_of gives it. */
void table_add_age(struct table *table, const char *time);
