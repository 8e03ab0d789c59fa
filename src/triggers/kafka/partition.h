/* partition.h: one partition, for as long as the group assigns it to this consumer.
 *
 * Each has a queue of its own in librdkafka, which stops fetching while that is full. So a
 * partition whose function is slow or failing is simply left unread, and holds up no other. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/list.h"
#include "triggers/delivery/source.h"
#include "triggers/kafka/ledger.h"

struct partition {
    struct inlet *inlet;
    rd_kafka_t *kafka;
    char *topic, *order;
    int32_t number;
    int32_t index; /* in the assignment, as receipts name it */

    rd_kafka_queue_t *queue;
    bool dry;           /* it was empty, and there has been no wakeup since */
    size_t last_length; /* at the last tending */
    int growths;        /* tendings at which it had grown, since it last shrank */
    int64_t end;        /* the offset after its last record, as far as is known */

    struct ledger ledger;
    size_t lent;  /* messages that the inlet has neither acknowledged nor released */
    bool spoiled; /* one was released, so none may follow until it has been read again */

    int64_t committed;
    int64_t committing, committing_ticket; /* the position in the commit under way */
    struct list unconfirmed;               /* at-most-once messages that wait for a commit */
};

/* Must come before rd_kafka_assign. The caller sets index. */
void partition_open(struct partition *partition, struct inlet *inlet, rd_kafka_t *kafka,
                    const rd_kafka_topic_partition_t *which, int event_fd);

/* Reads one record into the inlet. False if there is none, or no room for it. */
bool partition_feed(struct partition *partition);

/* The inlet's answers. With confirm, inlet_acknowledged waits for partition_committed. */
void partition_acknowledge(struct partition *partition, struct message *message, bool confirm);
void partition_release(struct partition *partition);

/* Whether its position is ahead of what has been committed. */
bool partition_has_moved(const struct partition *partition);

/* Adds its position to a commit, and later takes the news that it was stored. */
void partition_add_to_commit(struct partition *partition, rd_kafka_topic_partition_list_t *commit);
void partition_committed(struct partition *partition);

/* No commit will follow, so the messages that wait for one are given back undelivered. */
void partition_abandon(struct partition *partition);

/* Housekeeping, once or twice a second. */
void partition_tend(struct partition *partition);

/* How many records have yet to be read, as far as is known. */
int64_t partition_backlog(const struct partition *partition);

/* The inlet has taken its messages back, and is not to be called again. */
void partition_forget(struct partition *partition);

void partition_close(struct partition *partition);
