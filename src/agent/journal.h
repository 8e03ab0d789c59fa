/* journal.h: turns what instances print into log records, in a bounded buffer.
 *
 * A record is one line: TIME, INSTANCE, STREAM, REQUEST and TEXT, with a tab between them. Nothing
 * here touches a descriptor or a clock. */
#pragma once

#include "base/buffer.h"

enum {
    JOURNAL_CAPACITY = 256 * 1024,
    JOURNAL_LONGEST_LINE = 16 * 1024, /* a longer one is split */
    JOURNAL_LONGEST_REQUEST = 32,
};

struct journal {
    struct buffer records; /* the owner sends these on and consumes them */
    int64_t dropped;       /* lines that found no room, and have not been owned up to */
    int64_t now;           /* the time to give new lines */
};

/* One output pipe of one instance. */
struct journal_source {
    int64_t instance;
    const char *stream;

    struct buffer line; /* unfinished */
    int64_t line_time;
    char request[JOURNAL_LONGEST_REQUEST + 1];
    bool was_cut; /* the line's start has gone ahead, so its newline alone is no entry */

    bool in_tag;
    char tag[JOURNAL_LONGEST_REQUEST + 1];
};

void journal_feed(struct journal *journal, struct journal_source *source, struct slice bytes);

/* Passes on the unfinished line, if there is one. */
void journal_cut(struct journal *journal, struct journal_source *source);

/* Adds a record that counts the dropped lines, if there are any and there is room again. */
void journal_report_drops(struct journal *journal);

static inline bool journal_is_full(const struct journal *journal)
{
    return journal->records.length >= JOURNAL_CAPACITY;
}
