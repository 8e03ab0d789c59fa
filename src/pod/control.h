/* control.h: a pod's control port. It admits only a role with a token for this pod, and of those
 * only the latest to lead. It takes bundles, and carries one connection of messages.
 * Loop thread only. */
#pragma once

#include "http/server.h"
#include "pod/inbox.h"

struct control;

struct control_events {
    /* A role has connected, perhaps in another's place. */
    void (*on_open)(void *arg);
    void (*on_message)(const json_t *message, void *arg);
    /* Optional. No role is connected any more. */
    void (*on_close)(void *arg);
    /* Optional. An admitted request for any other path; 404 without it. */
    void (*on_request)(struct http_request *request, void *arg);
};

/* Listens, knowing the pod's uid and the roles' key from the environment. Borrows inbox and events.
 * Lasts as long as the process. */
int control_open(uv_loop_t *loop, struct inbox *inbox, const struct control_events *events,
                 void *arg, struct control **ret, struct error *err);

bool control_is_connected(const struct control *control);

/* Takes the reference to message, and drops it if no role is connected. */
void control_send(struct control *control, json_t *message);

/* Bytes that the role has yet to take. */
size_t control_backlog(const struct control *control);

/* Calls done once what was sent has left, or after a few seconds. For the process's last words. */
void control_finish(struct control *control, void (*done)(void *arg), void *arg);
