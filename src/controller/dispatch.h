/* dispatch.h: sends each mailbox's events down the stream of its carrier.
 *
 * A carrier's oldest stream gets all its mailboxes, and any others stand by. All that is kept is a
 * cursor for each mailbox that holds something; events are read a page at a time, and only while
 * the stream keeps up. When it closes the cursors go back to the start. */
#pragma once

#include "controller/post.h"

struct dispatch *dispatch_new(struct post *post);

/* For the mailbox of a lane or of async calls. */
void dispatch_note(struct dispatch *dispatch, const struct queue_change *change);

/* Asks the directory again about the mailboxes of one trigger, or about all. */
void dispatch_review(struct dispatch *dispatch, struct slice namespace, struct slice trigger);
void dispatch_review_all(struct dispatch *dispatch);

/* How many events a mailbox holds, due or delayed. */
int64_t dispatch_count(const struct dispatch *dispatch, const char *name);

/* GET /v1/queue */
void dispatch_stream(const struct call *call);
