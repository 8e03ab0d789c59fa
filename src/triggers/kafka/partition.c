#include "triggers/kafka/partition.h"

#include "triggers/kafka/record.h"
#include "triggers/kafka/setup.h"

enum { MOST_GROWTHS = 4 };

struct claim {
    struct list_node node;
    struct message *message;
};

void partition_open(struct partition *partition, struct inlet *inlet, rd_kafka_t *kafka,
                    const rd_kafka_topic_partition_t *which, int event_fd)
{
    *partition = (struct partition){
        .inlet = inlet,
        .kafka = kafka,
        .topic = xstrdup(which->topic),
        .order = xasprintf("%s:%d", which->topic, which->partition),
        .number = which->partition,
        .queue = rd_kafka_queue_get_partition(kafka, which->topic, which->partition),
        .ledger = LEDGER_EMPTY,
        .committed = LEDGER_UNKNOWN,
    };
    rd_kafka_queue_forward(partition->queue, NULL);
    setup_wakeup(partition->queue, event_fd);
}

static void note_fetched_end(struct partition *partition)
{
    int64_t start, end;
    if (!rd_kafka_get_watermark_offsets(partition->kafka, partition->topic, partition->number,
                                        &start, &end))
        partition->end = MAX(partition->end, end);
}

static void push(struct partition *partition, const rd_kafka_message_t *record)
{
    struct message *message = message_new();
    record_to_event(record, &message->event);
    message->order = xstrdup(partition->order);
    message->receipt.partition = partition->index;
    message->receipt.number = ledger_add(&partition->ledger, record->offset);
    partition->lent++;
    inlet_push(partition->inlet, message);
}

bool partition_feed(struct partition *partition)
{
    if (partition->dry || partition->spoiled)
        return false;
    /* The first read needs no room, since it tells where the partition stands. */
    bool has_begun = partition->ledger.next != LEDGER_UNKNOWN;
    if (has_begun && !inlet_has_room(partition->inlet, partition->order))
        return false;

    rd_kafka_message_t *record = rd_kafka_consume_queue(partition->queue, 0);
    if (!record) {
        partition->dry = true;
        return false;
    }
    if (!has_begun)
        note_fetched_end(partition);
    if (!record->err)
        push(partition, record);
    else if (record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        partition->end = partition->ledger.next = record->offset;
    else
        inlet_complain(partition->inlet, "partition %d of %s: %s", partition->number,
                       partition->topic, rd_kafka_message_errstr(record));
    rd_kafka_message_destroy(record);
    return true;
}

void partition_acknowledge(struct partition *partition, struct message *message, bool confirm)
{
    ledger_settle(&partition->ledger, message->receipt.number);
    partition->lent--;
    if (!confirm) {
        inlet_acknowledged(partition->inlet, message, true);
        return;
    }
    struct claim *waiting = xcalloc(1, sizeof *waiting);
    waiting->message = message;
    list_append(&partition->unconfirmed, &waiting->node);
}

void partition_release(struct partition *partition)
{
    partition->lent--;
    partition->spoiled = true;
}

bool partition_has_moved(const struct partition *partition)
{
    return ledger_position(&partition->ledger) != partition->committed;
}

void partition_add_to_commit(struct partition *partition, rd_kafka_topic_partition_list_t *commit)
{
    partition->committing = ledger_position(&partition->ledger);
    partition->committing_ticket = partition->ledger.first;
    if (partition_has_moved(partition))
        rd_kafka_topic_partition_list_add(commit, partition->topic, partition->number)->offset =
            partition->committing;
}

static void answer_before(struct partition *partition, int64_t ticket, bool confirmed)
{
    LIST_FOR_EACH(waiting, &partition->unconfirmed, struct claim, node) {
        if (waiting->message->receipt.number >= ticket)
            continue;
        list_remove(&waiting->node);
        inlet_acknowledged(partition->inlet, waiting->message, confirmed);
        free(waiting);
    }
}

void partition_committed(struct partition *partition)
{
    partition->committed = partition->committing;
    answer_before(partition, partition->committing_ticket, true);
}

void partition_abandon(struct partition *partition)
{
    answer_before(partition, INT64_MAX, false);
}

/* Drops what is queued, and fetches it anew. */
static void read_again(struct partition *partition)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(partition->kafka, partition->topic, NULL);
    if (!topic)
        return;
    rd_kafka_seek(topic, partition->number, partition->ledger.next, 0);
    rd_kafka_topic_destroy(topic);
    partition->growths = 0;
    partition->last_length = 0;
}

/* A queued record keeps the whole response that brought it in memory, other partitions' records
 * and all. So what trickles into a stalled queue is fetched again, in one piece. */
static bool is_silting_up(struct partition *partition)
{
    size_t length = rd_kafka_queue_length(partition->queue);
    if (length > partition->last_length)
        partition->growths++;
    else if (length < partition->last_length)
        partition->growths = 0;
    partition->last_length = length;
    return partition->growths > MOST_GROWTHS && partition->ledger.next != LEDGER_UNKNOWN;
}

void partition_tend(struct partition *partition)
{
    note_fetched_end(partition);
    if (partition->spoiled && !partition->lent && !partition->unconfirmed.length) {
        ledger_rewind(&partition->ledger);
        partition->spoiled = false;
        read_again(partition);
    } else if (is_silting_up(partition)) {
        read_again(partition);
    }
}

int64_t partition_backlog(const struct partition *partition)
{
    int64_t next = partition->ledger.next;
    return next == LEDGER_UNKNOWN ? 0 : MAX(partition->end - next, 0);
}

void partition_forget(struct partition *partition)
{
    partition->lent = 0;
    LIST_FOR_EACH(waiting, &partition->unconfirmed, struct claim, node)
        free(waiting);
    partition->unconfirmed = (struct list){0};
}

void partition_close(struct partition *partition)
{
    rd_kafka_queue_io_event_enable(partition->queue, -1, NULL, 0);
    rd_kafka_queue_destroy(partition->queue);
    ledger_release(&partition->ledger);
    free(partition->topic);
    free(partition->order);
}
