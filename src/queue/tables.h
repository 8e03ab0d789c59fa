/* tables.h: the depot's tables as data, for what treats all rows alike.
 *
 * A replica stores a table's number and its columns in this order, so neither may ever change. */
#pragma once

enum { TABLE_COUNT = 10, TABLE_MOST_KEYS = 2 };

struct table {
    const char *name;
    const char *types;                 /* of each column: i integer, t text, n text or NULL */
    int key_count;                     /* the first columns are the key */
    const char *keys[TABLE_MOST_KEYS]; /* their names */
    /* Statements. find and remove take the key, and put the whole row. */
    const char *all, *find, *remove, *put;
};

extern const struct table tables[TABLE_COUNT];
