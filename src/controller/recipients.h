/* recipients.h: the mailboxes that an event goes to. */
#pragma once

#include "controller/directory.h"
#include "queue/queue.h"

/* All zeros is none. It owns what its items point to. */
struct recipients {
    struct queue_recipient *items;
    size_t count;
};

/* Each of these adds to those that there are. The event's id decides a split. */
void recipients_of_function(struct recipients *recipients, const char *namespace,
                            const char *target);
void recipients_of_lane(struct recipients *recipients, const struct directory_trigger *trigger,
                        const char *lane, const char *event_id);
void recipients_of_trigger(struct recipients *recipients, const struct directory_trigger *trigger,
                           const char *event_id);
void recipients_of_topic(struct recipients *recipients, struct directory *directory,
                         struct slice namespace, struct slice topic, const char *event_id);

/* Leaves none. */
void recipients_release(struct recipients *recipients);
