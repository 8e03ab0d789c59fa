#include "queue/tables.h"

#define STATEMENTS(name, where, values)                                            \
    "SELECT * FROM " name, "SELECT * FROM " name where, "DELETE FROM " name where, \
        "INSERT OR REPLACE INTO " name " VALUES (" values ")"

#define ONE_KEY(name, types, key, values)                                     \
    {                                                                         \
        name, types, 1, {key}, STATEMENTS(name, " WHERE " key " = ?", values) \
    }

#define IN_LOG(name)                                                   \
    {                                                                  \
        name, "tit", 2, {"log", "number"},                             \
            STATEMENTS(name, " WHERE log = ? AND number = ?", "?,?,?") \
    }

const struct table tables[TABLE_COUNT] = {
    {"totals",
     "ii",
     0,
     {0},
     "SELECT * FROM totals",
     "SELECT * FROM totals",
     "UPDATE totals SET newest_id = 0, bytes = 0",
     "UPDATE totals SET newest_id = ?, bytes = ?"},
    ONE_KEY("mailboxes", "tii", "name", "?,?,?"),
    ONE_KEY("bodies", "itt", "id", "?,?,?"),
    ONE_KEY("shares", "ii", "body", "?,?"),
    ONE_KEY("events", "iiiiittn", "id", "?,?,?,?,?,?,?,?"),
    ONE_KEY("letters", "iiiiitttttntt", "id", "?,?,?,?,?,?,?,?,?,?,?,?,?"),
    ONE_KEY("notes", "iiitt", "id", "?,?,?,?,?"),
    ONE_KEY("logs", "tii", "name", "?,?,?"),
    IN_LOG("records"),
    IN_LOG("marks"),
};
