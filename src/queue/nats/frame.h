/* frame.h: the bytes of the stream's messages. This format is released: change it only under a new
 * version. Numbers are big-endian.
 *
 *   message   version:1 flags:1 writer:8 previous:8 base:8 entries...
 *   entry     table:1 action:1 length:4 values...        the table's number is that of tables.h
 *   value     0 (NULL) | 1 integer:8 | 2 length:4 text
 *
 * An entry puts a whole row, or removes the row with a key. A record is the entries of one
 * transaction, in messages from one marked FIRST to one marked LAST. An entry that is too large for
 * a message starts one, and no other entry starts in those that it runs on into.
 *
 * A record counts unless it lacks its LAST, or the record after it names another as previous. */
#pragma once

#include <sqlite3.h>

#include "base/buffer.h"
#include "base/error.h"

enum { FRAME_VERSION = 1, FRAME_HEADER_BYTES = 26 };

enum frame_flag {
    FRAME_FIRST = 1,
    FRAME_LAST = 2,
    FRAME_CLAIM = 4, /* no part of a record: a new writer shuts out those before it */
};

struct frame {
    unsigned flags;
    uint64_t writer;  /* random, for each opening */
    int64_t previous; /* where the last record that counts has its LAST, or a later claim */
    int64_t base;     /* reading from this message on gives the whole queue; 0 if it does not say */
    struct slice entries;
};

void frame_write(const struct frame *frame, struct buffer *out);

/* Borrows from message. -EPROTO if it is not ours to read. */
int frame_read(struct slice message, struct frame *ret, struct error *err);

struct entry {
    unsigned table;
    bool removes;
    struct slice values;
    size_t size; /* of all of it */
};

/* The values are the first count columns of the statement's row. */
void entry_write(unsigned table, bool removes, sqlite3_stmt *row, int count, struct buffer *out);

/* Takes an entry from the front of bytes, unless only a part of one is there. */
bool entry_read(struct slice *bytes, struct entry *ret);

/* Lends the first count values to the first parameters. False if they are not all there. */
bool entry_bind(const struct entry *entry, sqlite3_stmt *statement, int count);
