/* backup_writer.h: gathers a backup's parts on the disk, then gives the archive out in pieces. All
 * that takes an err blocks, and so does freeing. One thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct backup_writer;
struct keyring;

int backup_writer_open(const struct keyring *keyring, bool in_cluster, struct backup_writer **ret,
                       struct error *err);

/* Where the copy of the queue is to be put. */
const char *backup_writer_queue_path(const struct backup_writer *writer);

/* Takes lines from backup_append_record. */
int backup_writer_add(struct backup_writer *writer, struct slice records, struct error *err);

/* Once the queue and all records are there: appends the next piece, or nothing at the end. */
int backup_writer_read(struct backup_writer *writer, struct buffer *out, struct error *err);

void backup_writer_free(struct backup_writer *writer);
