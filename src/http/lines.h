/* lines.h: a connection that carries one JSON object on each line, both ways. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/json.h"

struct lines;

/* Each may free the connection. */
struct lines_events {
    void (*on_message)(const json_t *message, void *arg);
    /* The peer left, sent something else, or let too much pile up. Nothing follows. */
    void (*on_close)(void *arg);
    /* Only for lines_upgrade: the peer has agreed, and messages may be sent. */
    void (*on_open)(void *arg);
};

/* Takes the connected socket and borrows events. */
struct lines *lines_new(uv_loop_t *loop, int fd, const struct lines_events *events, void *arg);

/* The same, but first asks the HTTP server at the other end to switch to protocol. */
struct lines *lines_upgrade(uv_loop_t *loop, int fd, const char *target, const char *protocol,
                            const char *token, const struct lines_events *events, void *arg);

/* Takes the reference to message. It is sent before the loop next sleeps, or at lines_flush.
 * Neither calls back before returning. */
void lines_send(struct lines *lines, json_t *message);
void lines_flush(struct lines *lines);

/* Bytes that wait to be sent. */
size_t lines_backlog(const struct lines *lines);

/* Accepts NULL. */
void lines_free(struct lines *lines);
