/* intake.h: how a list is read without loss.
 *
 *     list ── BLMOVE ──► processing list ── script ──► stream ──► the reader's group
 *       └───────────────── while there is a backlog ─────┘
 *
 * An element is in exactly one of these keys at any moment. In the stream it has an id, which
 * stays the same however often it is delivered, and the group recovers it after a crash like any
 * other entry. The keys are named after the list, so whoever reads that list next finds them. */
#pragma once

#include "triggers/redis/connection.h"

#define INTAKE_GROUP "kaon"
#define INTAKE_BODY_FIELD "body"

struct intake {
    const char *list;
    char *processing, *stream;
    bool from_left;
};

/* Borrows from config. */
void intake_init(struct intake *intake, const json_t *config);
void intake_release(struct intake *intake);

/* Replies once the processing list has an element, or after that long. */
void intake_wait(const struct intake *intake, struct connection *connection, int seconds,
                 reply_fn *replied, void *arg);

/* Moves up to count elements to the stream, starting with any in the processing list. */
void intake_take(const struct intake *intake, struct connection *connection, size_t count,
                 reply_fn *replied, void *arg);
