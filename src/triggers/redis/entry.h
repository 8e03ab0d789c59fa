/* entry.h: a stream entry as an event, and back.
 *
 * The field named body_field is the body, and the others are headers. An entry without that field
 * is a record: all its fields make one JSON object. */
#pragma once

#include "model/event.h"
#include "triggers/redis/reply.h"

/* Fills an empty event's id, time, headers and body. fields alternates names and values. */
void entry_to_event(struct slice id, const redisReply *fields, const char *body_field,
                    struct event *event);

/* The XADD that appends an event. The caller frees the array; its words are borrowed. */
struct slice *entry_command(const char *stream, const struct event *event, const char *body_field,
                            struct buffer *scratch, size_t *ret_count);

/* The ce-source of a trigger's entries, "/redis/DATABASE/TOPIC". The caller frees it. */
char *entry_source(const json_t *config);
