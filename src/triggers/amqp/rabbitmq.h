/* rabbitmq.h: rabbitmq-c, whose headers moved in 0.12, and its bytes as ours. */
#pragma once

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif

#include "base/slice.h"

/* The limit on names and on most properties, in bytes. */
enum { LONGEST_SHORT_STRING = 255 };

static inline struct slice slice_of_bytes(amqp_bytes_t bytes)
{
    return (struct slice){bytes.bytes, bytes.len};
}

static inline amqp_bytes_t bytes_of_slice(struct slice slice)
{
    return (amqp_bytes_t){.len = slice.length, .bytes = (void *)(slice.data ?: "")};
}
