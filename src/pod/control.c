#include "pod/control.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/timer.h"
#include "http/lines.h"
#include "model/pod_pass.h"
#include "pod/port.h"

#define BUNDLES_PATH SLICE("/v1/bundles/")

enum { FINISH_TIMEOUT_MS = 3000, FINISH_POLL_MS = 10 };

struct control {
    uv_loop_t *loop;
    const char *pod_uid, *role_key;
    struct inbox *inbox;
    const struct control_events *events;
    void *arg;

    struct http_server *server;
    int64_t fence;       /* the highest seen */
    struct lines *lines; /* NULL while no role is connected */

    struct {
        struct timer *timer;
        int64_t deadline_ms;
        void (*done)(void *arg);
        void *arg;
    } finish;
};

static void on_message(const json_t *message, void *arg)
{
    struct control *control = arg;
    control->events->on_message(message, control->arg);
}

static void disconnect(void *arg)
{
    struct control *control = arg;
    if (!control->lines)
        return;
    lines_free(take_ptr(&control->lines));
    if (control->events->on_close)
        control->events->on_close(control->arg);
}

static void upgrade(struct control *control, struct http_request *request)
{
    static const struct lines_events events = {on_message, disconnect};

    if (!slice_equal(http_request_header(request, SLICE("upgrade")), SLICE(POD_PROTOCOL))) {
        http_respond_problem(request, 426, "this pod speaks " POD_PROTOCOL);
        return;
    }
    int fd = http_response_upgrade(request, POD_PROTOCOL);
    if (fd < 0)
        return;
    lines_free(control->lines);
    control->lines = lines_new(control->loop, fd, &events, control);
    control->events->on_open(control->arg);
}

/* Answers the request if it is not admitted. */
static bool admit(struct control *control, struct http_request *request)
{
    int64_t fence =
        pod_check_control_token(control->role_key, control->pod_uid, http_request_token(request));
    if (fence < 0) {
        http_respond_problem(request, 401, "the request has no token for this pod");
        return false;
    }
    if (fence < control->fence) {
        http_respond_problem(request, 403, "the lease has passed on from fence %" PRId64, fence);
        return false;
    }
    if (fence > control->fence)
        disconnect(control);
    control->fence = fence;
    return true;
}

static void on_request(struct http_request *request, void *arg)
{
    struct control *control = arg;
    if (!admit(control, request))
        return;

    if (slice_equal(request->method, SLICE("GET")) &&
        slice_equal(request->path, SLICE("/v1/control"))) {
        upgrade(control, request);
    } else if (slice_equal(request->method, SLICE("PUT")) &&
               slice_starts_with(request->path, BUNDLES_PATH)) {
        struct slice name = slice_skip(request->path, BUNDLES_PATH.length);
        AUTO_FREE char *digest = xstrndup(name.data, name.length);
        inbox_receive(control->inbox, request, digest);
    } else if (control->events->on_request) {
        control->events->on_request(request, control->arg);
    } else {
        http_respond_problem(request, 404, "a pod has no such path");
    }
}

int control_open(uv_loop_t *loop, struct inbox *inbox, const struct control_events *events,
                 void *arg, struct control **ret, struct error *err)
{
    const char *pod_uid = getenv(POD_VARIABLE_UID);
    const char *role_key = getenv(POD_VARIABLE_ROLE_KEY);
    if (!pod_uid || !role_key)
        return error_say(err, -EINVAL,
                         POD_VARIABLE_UID " and " POD_VARIABLE_ROLE_KEY " must be set");
    int listener;
    int r = port_listen(POD_PORT_CONTROL, &listener, err);
    if (r < 0)
        return r;

    struct control *control = xmalloc(sizeof *control);
    *control = (struct control){
        .loop = loop,
        .pod_uid = pod_uid,
        .role_key = role_key,
        .inbox = inbox,
        .events = events,
        .arg = arg,
    };
    struct http_server_options options = {
        .header_timeout_ms = 10 * SECOND_MS,
        .client_timeout_ms = MINUTE_MS,
        .keep_alive_ms = HOUR_MS, /* a role may connect long before it has code to send */
        .on_request = on_request,
        .arg = control,
    };
    control->server = http_server_new(loop, listener, &options);
    *ret = control;
    return 0;
}

bool control_is_connected(const struct control *control)
{
    return control->lines != NULL;
}

void control_send(struct control *control, json_t *message)
{
    if (control->lines)
        lines_send(control->lines, message);
    else
        json_decref(message);
}

size_t control_backlog(const struct control *control)
{
    return control->lines ? lines_backlog(control->lines) : 0;
}

static void finish_if_sent(void *arg)
{
    struct control *control = arg;
    if (control->lines)
        lines_flush(control->lines);
    if (control_backlog(control) > 0 && clock_now_ms() < control->finish.deadline_ms)
        timer_start(control->finish.timer, FINISH_POLL_MS);
    else
        control->finish.done(control->finish.arg);
}

void control_finish(struct control *control, void (*done)(void *arg), void *arg)
{
    if (control->finish.timer)
        return;
    control->finish.timer = timer_new(control->loop, finish_if_sent, control);
    control->finish.deadline_ms = clock_now_ms() + FINISH_TIMEOUT_MS;
    control->finish.done = done;
    control->finish.arg = arg;
    timer_start(control->finish.timer, 0);
}
