/* control.h: the connection to a pod's gate. It connects again whenever it breaks, and notices a
 * gate that has gone silent. What is sent while it is down is dropped: the gate begins every
 * connection by saying how things stand. */
#pragma once

#include <uv.h>

#include "base/json.h"

struct control;

/* None may free the control. */
struct control_events {
    void (*on_message)(const json_t *message, void *arg);
    void (*on_break)(void *arg);
    /* Nothing has been heard for so long that the pod is as good as gone. It goes on trying. */
    void (*on_silence)(void *arg);
};

/* Copies the strings and borrows events. */
struct control *control_new(uv_loop_t *loop, const char *address, const char *token,
                            const struct control_events *events, void *arg);

/* Accepts NULL for control. Takes the reference to message. */
void control_send(struct control *control, json_t *message);
void control_say(struct control *control, const char *type);

/* The gate has just started: tries now, and begins to count its silence anew. */
void control_hurry(struct control *control);

/* Says no more and does not connect again, but hears what is on its way. */
void control_finish(struct control *control);

/* Accepts NULL. */
void control_free(struct control *control);
