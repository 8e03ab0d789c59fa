/* How each question is answered. */
#include "base/alloc.h"
#include "base/clock.h"
#include "queue/depot_rows.h"
#include "queue/driver.h"

/* A page of mail ends once it is this large; a page of dead letters once they stand for a window.
 */
#define PAGE_BYTES (256 * KIB)

#define LETTER_COLUMNS "SELECT letters.id, time, mailbox, target, label, summary, size + cost"
#define LETTER_TABLES " FROM letters CROSS JOIN bodies ON bodies.id = body WHERE "
#define LETTERS_WHERE(filter)                                                              \
    {                                                                                      \
        LETTER_COLUMNS LETTER_TABLES filter "letters.id > ?4 ORDER BY letters.id",         \
            LETTER_COLUMNS LETTER_TABLES filter "letters.id < ?4 ORDER BY letters.id DESC" \
    }

/* The inner query reads only an index. */
#define LETTER_COUNTS(filter)                                           \
    "SELECT mailbox, function, dead, time FROM ("                       \
    "  SELECT max(id) AS newest, count(*) AS dead FROM letters " filter \
    "  GROUP BY namespace, trigger, function LIMIT ?2"                  \
    ") CROSS JOIN letters ON id = newest"

struct amount {
    int64_t count, bytes;
};

static struct amount measure_unsettled(struct sql *sql, const struct queue_cursor *cursor)
{
    AUTO_ROWS sqlite3_stmt *row = sql_query(
        sql, "SELECT count(*), sum(size) FROM events WHERE mailbox = ? AND due = 0 AND id <= ?",
        "si", cursor->mailbox, cursor->after);
    if (!sql_next(sql, row))
        return (struct amount){0};
    return (struct amount){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
}

static enum queue_stop read_mailbox(struct sql *sql, const struct queue_query *query, size_t index,
                                    int64_t *page_bytes, struct queue_result *result)
{
    const struct queue_cursor *cursor = &query->cursors[index];
    struct amount unsettled = measure_unsettled(sql, cursor);
    AUTO_ROWS sqlite3_stmt *rows =
        sql_query(sql,
                  "SELECT events.id, begun, size, text FROM events CROSS JOIN bodies "
                  "ON bodies.id = body WHERE mailbox = ? AND due = 0 AND events.id > ? "
                  "ORDER BY events.id",
                  "si", cursor->mailbox, cursor->after);

    while (unsettled.count < cursor->window && unsettled.bytes < QUEUE_WINDOW_BYTES) {
        if (*page_bytes >= PAGE_BYTES)
            return QUEUE_AT_PAGE_END;
        if (!sql_next(sql, rows))
            return QUEUE_AT_END;
        struct queue_entry entry = {
            .id = sqlite3_column_int64(rows, 0),
            .begun = sqlite3_column_int(rows, 1),
            .event = sql_text(rows, 3),
            .cursor = index,
        };
        queue_result_append(result, &entry);
        unsettled.count++;
        unsettled.bytes += sqlite3_column_int64(rows, 2);
        *page_bytes += sqlite3_column_int64(rows, 2);
    }
    return QUEUE_AT_WINDOW;
}

static void read_mail(struct depot *depot, const struct queue_query *query,
                      struct queue_result *result)
{
    int64_t page_bytes = 0;
    for (size_t i = 0; i < query->cursor_count; i++)
        query->cursors[i].stop = page_bytes < PAGE_BYTES
                                     ? read_mailbox(&depot->sql, query, i, &page_bytes, result)
                                     : QUEUE_AT_PAGE_END;
}

static void read_names(struct depot *depot, const struct queue_query *query,
                       struct queue_result *result)
{
    const char *text =
        query->question == QUEUE_LOGS
            ? "SELECT name, 0, 0 FROM logs WHERE name > ? AND name < ? ORDER BY name"
            : "SELECT name, due, delayed FROM mailboxes WHERE name > ? AND name < ? ORDER BY name";
    const char *prefix = query->name ?: "";
    /* DEL sorts after every character of a name. */
    AUTO_FREE char *end = xasprintf("%s\x7f", prefix);
    AUTO_ROWS sqlite3_stmt *rows =
        sql_query(&depot->sql, text, "ss", query->after_name ?: prefix, end);

    while ((result->more = sql_next(&depot->sql, rows)) && result->count < QUEUE_SLICE) {
        struct queue_entry entry = {
            .name = sql_text(rows, 0),
            .due = sqlite3_column_int64(rows, 1),
            .delayed = sqlite3_column_int64(rows, 2),
        };
        queue_result_append(result, &entry);
    }
}

static void read_records(struct depot *depot, const struct queue_query *query,
                         struct queue_result *result)
{
    struct sql *sql = &depot->sql;
    result->position =
        sql_number(sql, "SELECT position FROM logs WHERE name = ?", "s", query->name);
    AUTO_ROWS sqlite3_stmt *rows =
        sql_query(sql,
                  "SELECT text FROM records WHERE log = ?1 AND "
                  "number > (SELECT length FROM logs WHERE name = ?1) - ?2 ORDER BY number",
                  "si", query->name, query->limit);
    while (sql_next(sql, rows))
        queue_result_append(result, &(struct queue_entry){.text = sql_text(rows, 0)});
}

static void read_result(struct depot *depot, const struct queue_query *query,
                        struct queue_result *result)
{
    struct queue_entry entry = {0};
    entry.text = depot_find_note(depot, query->name, &entry.time_ms);
    if (entry.text ||
        sql_number(&depot->sql, "SELECT 1 FROM events WHERE result = ?", "s", query->name))
        queue_result_append(result, &entry);
}

static struct queue_entry letter_of(sqlite3_stmt *row)
{
    return (struct queue_entry){
        .id = sqlite3_column_int64(row, 0),
        .time_ms = sqlite3_column_int64(row, 1),
        .name = sql_text(row, 2),
        .function = sql_text(row, 3),
        .label = sql_text(row, 4),
        .summary = sql_text(row, 5),
    };
}

/* There is one statement for each index and direction. */
static const char *letters_statement(const struct queue_query *query)
{
    static const char *const everywhere[2] = LETTERS_WHERE("");
    static const char *const in_namespace[2][2][2] = {
        {LETTERS_WHERE("namespace = ?1 AND "),
         LETTERS_WHERE("namespace = ?1 AND function = ?3 AND ")},
        {LETTERS_WHERE("namespace = ?1 AND trigger = ?2 AND "),
         LETTERS_WHERE("namespace = ?1 AND trigger = ?2 AND function = ?3 AND ")},
    };
    if (!query->namespace)
        return everywhere[query->newest_first];
    return in_namespace[query->trigger != NULL][query->function != NULL][query->newest_first];
}

static void read_letters(struct depot *depot, const struct queue_query *query,
                         struct queue_result *result)
{
    int64_t past = query->newest_first && query->id == 0 ? INT64_MAX : query->id;
    AUTO_ROWS sqlite3_stmt *rows =
        sql_query(&depot->sql, letters_statement(query), "sssi", query->namespace, query->trigger,
                  query->function, past);

    int64_t bytes = 0;
    while ((result->more = sql_next(&depot->sql, rows)) && (int64_t)result->count < query->limit &&
           bytes < QUEUE_WINDOW_BYTES) {
        struct queue_entry entry = letter_of(rows);
        queue_result_append(result, &entry);
        bytes += sqlite3_column_int64(rows, 6);
    }
}

static void read_letter(struct depot *depot, const struct queue_query *query,
                        struct queue_result *result)
{
    AUTO_ROWS sqlite3_stmt *row = sql_query(&depot->sql,
                                            LETTER_COLUMNS ", text, outcome" LETTER_TABLES
                                                           "namespace = ?1 AND letters.id = ?2",
                                            "si", query->namespace, query->id);
    if (!sql_next(&depot->sql, row))
        return;
    struct queue_entry entry = letter_of(row);
    entry.event = sql_text(row, 7);
    entry.text = sql_text(row, 8);
    queue_result_append(result, &entry);
}

static void read_letter_counts(struct depot *depot, const struct queue_query *query,
                               struct queue_result *result)
{
    const char *text = query->namespace ? LETTER_COUNTS("WHERE namespace = ?1") : LETTER_COUNTS("");
    AUTO_ROWS sqlite3_stmt *rows =
        sql_query(&depot->sql, text, "si", query->namespace, query->limit + 1);
    while ((result->more = sql_next(&depot->sql, rows)) && (int64_t)result->count < query->limit) {
        struct queue_entry entry = {
            .name = sql_text(rows, 0),
            .function = sql_text(rows, 1),
            .dead = sqlite3_column_int64(rows, 2),
            .time_ms = sqlite3_column_int64(rows, 3),
        };
        queue_result_append(result, &entry);
    }
}

/* A mailbox's name is KIND/NAMESPACE/... */
static void read_census(struct depot *depot, const struct queue_query *query,
                        struct queue_result *result)
{
    (void)query;
    AUTO_ROWS sqlite3_stmt *rows = sql_query(
        &depot->sql,
        "WITH boxes AS (SELECT substr(name, instr(name, '/') + 1) AS rest, * FROM mailboxes) "
        "SELECT namespace, sum(due), sum(delayed), sum(dead) FROM ("
        "  SELECT substr(rest, 1, instr(rest, '/') - 1) AS namespace, due, delayed, 0 AS dead"
        "  FROM boxes UNION ALL SELECT namespace, 0, 0, count(*) FROM letters GROUP BY namespace"
        ") GROUP BY namespace",
        "");
    while (sql_next(&depot->sql, rows)) {
        struct queue_entry entry = {
            .name = sql_text(rows, 0),
            .due = sqlite3_column_int64(rows, 1),
            .delayed = sqlite3_column_int64(rows, 2),
            .dead = sqlite3_column_int64(rows, 3),
        };
        queue_result_append(result, &entry);
    }
    result->bytes = depot->committed.bytes;
}

void depot_read(struct depot *depot, const struct queue_query *query, struct queue_result *result)
{
    static void (*const readers[])(struct depot *, const struct queue_query *,
                                   struct queue_result *) = {
        [QUEUE_MAIL] = read_mail,
        [QUEUE_MAILBOXES] = read_names,
        [QUEUE_LOGS] = read_names,
        [QUEUE_RECORDS] = read_records,
        [QUEUE_RESULT] = read_result,
        [QUEUE_LETTERS] = read_letters,
        [QUEUE_LETTER] = read_letter,
        [QUEUE_CENSUS] = read_census,
        [QUEUE_LETTER_COUNTS] = read_letter_counts,
    };
    depot->now_ms = clock_wall_ms();
    readers[query->question](depot, query, result);
    result->newest_id = depot->committed.newest_id;
    result->code = sql_check(&depot->sql, &result->error);
}
