/* reply.h: reading hiredis's replies. Each function takes NULL and any type of reply, so that a
 * server's odd answer is merely empty. */
#pragma once

#include <hiredis.h>

#include "base/slice.h"

static inline size_t reply_length(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;
}

static inline const redisReply *reply_at(const redisReply *reply, size_t index)
{
    return index < reply_length(reply) ? reply->element[index] : NULL;
}

/* Ends in NUL. */
static inline struct slice reply_text(const redisReply *reply)
{
    return reply && reply->str ? (struct slice){reply->str, reply->len} : SLICE("");
}

static inline int64_t reply_number(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : 0;
}

/* The value after name, in a list of names and values. */
static inline const redisReply *reply_field(const redisReply *reply, const char *name)
{
    for (size_t i = 0; i < reply_length(reply); i += 2)
        if (slice_equal(reply_text(reply_at(reply, i)), slice_of(name)))
            return reply_at(reply, i + 1);
    return NULL;
}

static inline bool reply_is_error(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ERROR;
}

/* code is an error's first word, such as "NOGROUP". */
static inline bool reply_has_code(const redisReply *reply, const char *code)
{
    return reply_is_error(reply) && slice_starts_with(reply_text(reply), slice_of(code));
}
