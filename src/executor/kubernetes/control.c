#include "executor/kubernetes/control.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/net.h"
#include "base/timer.h"
#include "http/lines.h"
#include "model/pod.h"

enum {
    SHORTEST_RETRY_MS = 25,
    LONGEST_RETRY_MS = 2000,
    RETRY_SHARE = 20, /* each wait is this fraction of the silence so far */
    CONNECT_TIMEOUT_MS = 3000,
    HEARTBEAT_MS = 3000,
    ANSWER_TIMEOUT_MS = 7000,
    SILENCE_MS = 15000,
};

enum control_state { WAITING, CONNECTING, LISTENING, ASKING, FINISHED };

struct control {
    uv_loop_t *loop;
    char *address, *token;
    const struct control_events *events;
    void *arg;

    enum control_state state;
    struct timer *timer; /* the state's deadline */
    struct lines *lines;
    int fd; /* the lines' own; -1 once it may have been closed */
    int64_t heard_at;
};

static void enter(struct control *control, enum control_state state, int64_t timeout_ms)
{
    control->state = state;
    timer_start(control->timer, timeout_ms);
}

static bool is_open(const struct control *control)
{
    return control && (control->state == LISTENING || control->state == ASKING);
}

static void on_close(void *arg)
{
    struct control *control = arg;
    bool was_open = is_open(control);
    lines_free(take_ptr(&control->lines));
    control->fd = -1;
    if (control->state == FINISHED)
        return;

    int64_t silence_ms = clock_now_ms() - control->heard_at;
    enter(control, WAITING, CLAMP(silence_ms / RETRY_SHARE, SHORTEST_RETRY_MS, LONGEST_RETRY_MS));
    if (was_open)
        control->events->on_break(control->arg);
    else if (silence_ms >= SILENCE_MS)
        control->events->on_silence(control->arg);
}

static void on_open(void *arg)
{
    enter(arg, ASKING, ANSWER_TIMEOUT_MS);
}

static void on_message(const json_t *message, void *arg)
{
    struct control *control = arg;
    control->heard_at = clock_now_ms();
    if (control->state != FINISHED)
        enter(control, LISTENING, HEARTBEAT_MS);
    control->events->on_message(message, control->arg);
}

static void connect_to_gate(struct control *control)
{
    static const struct lines_events events = {on_message, on_close, on_open};
    struct error ignored; /* A pod that is starting refuses; one that goes on so is silent. */
    if (net_connect(control->address, &control->fd, &ignored) < 0) {
        on_close(control);
        return;
    }
    control->lines = lines_upgrade(control->loop, control->fd, "/v1/control", POD_PROTOCOL,
                                   control->token, &events, control);
    enter(control, CONNECTING, CONNECT_TIMEOUT_MS);
}

static void on_timer(void *arg)
{
    struct control *control = arg;
    if (control->state == WAITING) {
        connect_to_gate(control);
    } else if (control->state == LISTENING) {
        control_say(control, "measure");
        enter(control, ASKING, ANSWER_TIMEOUT_MS);
    } else {
        on_close(control);
    }
}

struct control *control_new(uv_loop_t *loop, const char *address, const char *token,
                            const struct control_events *events, void *arg)
{
    struct control *control = xmalloc(sizeof *control);
    *control = (struct control){
        .loop = loop,
        .address = xstrdup(address),
        .token = xstrdup(token),
        .events = events,
        .arg = arg,
        .timer = timer_new(loop, on_timer, control),
        .fd = -1,
    };
    control_hurry(control);
    return control;
}

void control_send(struct control *control, json_t *message)
{
    if (!is_open(control)) {
        json_decref(message);
        return;
    }
    lines_send(control->lines, message);
    lines_flush(control->lines);
}

void control_say(struct control *control, const char *type)
{
    control_send(control, json_pack("{ss}", "type", type));
}

void control_hurry(struct control *control)
{
    control->heard_at = clock_now_ms();
    if (control->state == WAITING)
        timer_start(control->timer, 0);
}

void control_finish(struct control *control)
{
    if (is_open(control))
        shutdown(control->fd, SHUT_WR);
    else
        lines_free(take_ptr(&control->lines));
    control->state = FINISHED;
    timer_stop(control->timer);
}

void control_free(struct control *control)
{
    if (!control)
        return;
    lines_free(control->lines);
    timer_free(control->timer);
    free(control->address);
    free(control->token);
    free(control);
}
