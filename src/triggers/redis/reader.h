/* reader.h: one consumer in a stream's group, which feeds an inlet.
 *
 * It first reads what it left pending before a restart, then new entries, and between reads claims
 * those that dead consumers have left idle. It keeps touching the entries that it holds, so that
 * nobody takes them for such. */
#pragma once

#include "triggers/redis/intake.h"

struct reader;

/* Borrows all of these until it is freed. Both connections are ready: reading is left to commands
 * that block, so that control is never held up. intake is NULL unless the topic is a list. */
struct reader *reader_new(struct inlet *inlet, const struct source_options *options,
                          struct connection *reading, struct connection *control,
                          const struct intake *intake);

/* As in struct source_driver. */
void reader_resume(struct reader *reader);
void reader_acknowledge(struct reader *reader, struct message *message);
void reader_release(struct reader *reader, const struct message *message);

/* After both connections have been closed. Accepts NULL. */
void reader_free(struct reader *reader);
