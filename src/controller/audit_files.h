/* audit_files.h: the audit log on disk. These block, and are safe on any thread.
 *
 * A record is a line of JSON that starts with its time. Each controller appends to a file of its
 * own in one folder, and starts another when that is full, so none needs a lock. */
#pragma once

#include "base/json.h"

struct audit_writer {
    const char *owner; /* the controller's name */
    int64_t limit;     /* of all the folder's files, in bytes */
    char path[256];    /* empty before the first write */
    int64_t size;
};

/* Adds all the lines or none, and returns once they are on disk. Removes the oldest files to keep
 * within the limit. */
int audit_files_append(struct audit_writer *writer, struct slice lines, struct error *err);

struct audit_query {
    int64_t since_ms, before_ms;
    char *namespace, *token; /* NULL for any */
    int64_t limit;
};

/* The latest records that match, oldest first. The caller owns *ret. */
int audit_files_search(const struct audit_query *query, json_t **ret, struct error *err);
