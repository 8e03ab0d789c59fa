#include "builder/queue.h"

#include "base/text.h"

static void admit_while_free(struct queue *queue)
{
    while (queue->waiting.first && (int64_t)queue->admitted.length < queue->slots) {
        struct ticket *ticket = LIST_FIRST(&queue->waiting, struct ticket, node);
        list_append(&queue->admitted, &ticket->node);
        queue->round = ticket->round;
        ticket->on_admitted(ticket);
    }
}

static void insert_by_round(struct queue *queue, struct ticket *ticket)
{
    LIST_FOR_EACH(other, &queue->waiting, struct ticket, node) {
        if (other->round > ticket->round) {
            list_insert_before(&other->node, &ticket->node);
            return;
        }
    }
    list_append(&queue->waiting, &ticket->node);
}

bool queue_join(struct queue *queue, struct ticket *ticket)
{
    int64_t last_round = queue->round;
    size_t count = 0;
    LIST_FOR_EACH(other, &queue->waiting, struct ticket, node) {
        if (text_equal(other->namespace, ticket->namespace)) {
            last_round = other->round;
            count++;
        }
    }
    if (count >= QUEUE_MOST_PER_NAMESPACE)
        return false;

    ticket->queue = queue;
    ticket->round = last_round + 1;
    insert_by_round(queue, ticket);
    admit_while_free(queue);
    return true;
}

bool queue_is_waiting(const struct ticket *ticket)
{
    return ticket->queue && ticket->node.owner == &ticket->queue->waiting;
}

void queue_leave(struct ticket *ticket)
{
    struct queue *queue = ticket->queue;
    if (!queue)
        return;
    ticket->queue = NULL;
    list_remove(&ticket->node);
    admit_while_free(queue);
}
