/* log_files.h: functions' logs on disk. Every call blocks; use one thread at a time.
 *
 * A function's log is a run of lines, cut into segments: FOLDER/UID/OFFSET.ndjson, where OFFSET is
 * that of the segment's first byte in the run. A reader's place is such an offset. Room is made by
 * deleting whole segments, oldest first: the function's own, or anyone's for the total. */
#pragma once

#include "base/json.h"
#include "base/map.h"

/* After a function's uid, names the log of its builds, which its calls cannot crowd out. */
#define LOG_OF_BUILDS ".builds"

struct log_files;

struct log_limits {
    int64_t function_bytes, total_bytes;
};

struct log_filter {
    char *since;      /* a timestamp as clock.h writes it, or NULL */
    char *request;    /* or NULL */
    int64_t revision; /* or 0 */
    bool positions;   /* each line that is read gains "position": the offset after it */
};

/* Touches no file, and does not block. */
struct log_files *log_files_new(const char *folder, const struct log_limits *limits);
void log_files_free(struct log_files *files);

/* Takes stock of the folder. Call it once, before the rest. */
void log_files_load(struct log_files *files);

/* Deletes the logs of every function that is not a key of uids. */
void log_files_keep_only(struct log_files *files, const struct map *uids);
void log_files_remove(struct log_files *files, const char *uid);

/* Appends to out the stored form of a record from the executor. Safe on any thread. */
void log_format_line(struct buffer *out, const json_t *record, const struct log_limits *limits);

/* lines are from log_format_line. */
int log_files_append(struct log_files *files, const char *uid, struct slice lines,
                     struct error *err);

/* The offset after the last line. */
int64_t log_files_end(struct log_files *files, const char *uid);

/* The offset from which the last count lines that pass the filter follow. */
int64_t log_files_tail(struct log_files *files, const char *uid, const struct log_filter *filter,
                       int64_t count);

/* Appends the lines that pass the filter, from *offset to the end of one segment, and moves *offset
 * there. What has been deleted meanwhile is skipped. */
void log_files_read(struct log_files *files, const char *uid, const struct log_filter *filter,
                    int64_t *offset, struct buffer *out);
