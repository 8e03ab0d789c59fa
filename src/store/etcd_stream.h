/* etcd_stream.h: one watch on etcd, which fills a window from its end onwards. Loop thread only. */
#pragma once

#include "store/etcd_link.h"
#include "store/etcd_window.h"

/* The owner sets the first five, and leaves the rest zero. */
struct etcd_stream {
    struct etcd_link *link;
    const char *prefix;
    struct etcd_window *window;
    void (*on_news)(void *arg); /* the window has changed, or the stream has broken */
    void *arg;

    struct client *member;
    struct client_call *call; /* NULL while it is closed */
    json_t *events;           /* of a revision that may have more */
    int64_t heard_ms;
};

/* Closes it first. */
void etcd_stream_open(struct etcd_stream *stream);
void etcd_stream_close(struct etcd_stream *stream);
