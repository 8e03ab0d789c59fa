/* order.h: the writes that one request makes to the queue, with the memory that they borrow. */
#pragma once

#include "controller/post.h"
#include "controller/recipients.h"
#include "controller/reply.h"

struct order;

/* Once the writes are on disk, each with its code, and only if the client is still there. */
typedef void order_answer_fn(const struct order *order, struct http_request *request);

struct order {
    struct post *post;
    struct queue_write *writes;
    size_t count;
    void *context;     /* the caller's */
    struct span *span; /* or NULL; ends with the order */

    struct reply reply;
    order_answer_fn *answer;
    struct buffer kept; /* pointers */
    size_t bytes;
};

/* With room for capacity writes. It must be submitted or freed. */
struct order *order_new(struct post *post, size_t capacity);
void order_free(struct order *order);

/* Each frees its argument with the order, and lends it until then. */
void *order_keep(struct order *order, void *memory);
struct slice order_keep_json(struct order *order, json_t *value); /* as text */

/* Takes what recipients owns. */
void order_add(struct order *order, const struct queue_write *write, struct recipients *recipients);

/* Takes the order and the call's request. */
void order_submit(struct order *order, const struct call *call, order_answer_fn *answer);

/* The status for a write's code. For any but 200, err says why. */
int order_explain(const struct order *order, const struct queue_write *write, struct error *err);

/* Answers with a problem if the write failed for another reason than being a duplicate. */
bool order_refuse(const struct order *order, const struct queue_write *write,
                  struct http_request *request);
