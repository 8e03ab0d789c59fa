/* The order comes, the folders are filled, the command runs, its output is packed, and the reply
 * ends. The functions are in the opposite order. */
#include "pod/build.h"

#include <fcntl.h>

#include "base/encoding.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/work.h"
#include "pod/build_folders.h"
#include "pod/build_output.h"
#include "pod/control.h"
#include "pod/inner.h"

enum {
    LARGEST_ORDER = 64 * 1024 * 1024, /* it holds the secrets */
    READ_SIZE = 16 * 1024,
    LARGEST_PIPE = 1024 * 1024,
    HEARTBEAT_MS = 5000,
};

struct build {
    uv_loop_t *loop;
    struct inbox *inbox;
    struct inner *inner;
    uv_signal_t terminate;

    enum { AWAITING_ORDER, FILLING, FILLED, RUNNING, PACKING, ENDED } stage;
    enum { AGENT_AWAITED, AGENT_READY, AGENT_GONE } agent;
    json_t *order;
    struct build_bundles bundles;
    struct http_request *reply; /* to the order, until the step has ended */
    struct timer *heartbeat;
    int pipe; /* from the command */
    struct poller *pipe_poller;

    json_t *ending; /* the last message, from when the outcome is known */
    int result;     /* of the work on another thread */
    struct error error;
    int output;
    json_t *inputs;
};

/* Takes message. */
static void tell(struct build *build, json_t *message)
{
    AUTO_BUFFER struct buffer line = {0};
    json_append(&line, message);
    buffer_append_byte(&line, '\n');
    json_decref(message);
    http_response_write(build->reply, buffer_slice(&line));
    timer_start(build->heartbeat, HEARTBEAT_MS);
}

static void beat(void *arg)
{
    tell(arg, json_pack("{ss}", "type", "alive"));
}

/* Ending */

/* failure is NULL for success, and flag names a member that says more. The first call counts. */
static void decide(struct build *build, const char *failure, const char *flag)
{
    if (build->ending)
        return;
    build->ending = json_pack("{ss so*}", "type", "ended", "failure",
                              failure ? json_text(slice_of(failure)) : NULL);
    if (flag)
        json_object_set_new(build->ending, flag, json_true());
}

static void end_reply(struct build *build)
{
    build->stage = ENDED;
    tell(build, json_incref(build->ending));
    timer_stop(build->heartbeat);
    http_response_end(take_ptr(&build->reply));
}

static void pack(void *arg)
{
    struct build *build = arg;
    build->result = build_folders_pack(build->order, &build->output, &build->inputs, &build->error);
}

static void on_packed(void *arg)
{
    struct build *build = arg;
    if (build->result < 0)
        json_object_set_new(build->ending, "failure", json_text(slice_of(build->error.message)));
    json_object_set_new(build->ending, "hasOutput", json_boolean(build->output >= 0));
    json_object_set(build->ending, "inputs", build->inputs);
    end_reply(build);
}

static ssize_t relay_output(struct build *build)
{
    char bytes[READ_SIZE];
    ssize_t got = read(build->pipe, bytes, sizeof bytes);
    if (got <= 0)
        return got < 0 ? -errno : 0;
    AUTO_FREE char *encoded = base64_encode((struct slice){bytes, (size_t)got});
    tell(build, json_pack("{ss ss}", "type", "output", "bytes", encoded));
    return got;
}

static void collect(struct build *build)
{
    for (int reads = 0; reads < LARGEST_PIPE / READ_SIZE && relay_output(build) > 0; reads++)
        continue;
    poller_free(take_ptr(&build->pipe_poller));
    close_fd(&build->pipe);

    build->stage = PACKING;
    if (json_at(build->ending, "failure"))
        end_reply(build);
    else
        work_submit(build->loop, pack, on_packed, build);
}

/* The agent ends every process of its container before it goes. */
static void on_agent_gone(void *arg)
{
    struct build *build = arg;
    build->agent = AGENT_GONE;
    decide(build, "its container ended unexpectedly",
           inner_ran_out_of_memory(build->inner) ? "outOfMemory" : "isLost");
    if (build->stage == RUNNING)
        collect(build);
    else if (build->stage == FILLED)
        end_reply(build);
}

static void on_exited(struct build *build, int status)
{
    AUTO_FREE char *failure =
        status ? xasprintf("its command %s", process_describe_ending(status).text) : NULL;
    decide(build, failure, failure && inner_ran_out_of_memory(build->inner) ? "outOfMemory" : NULL);
    inner_end(build->inner);
}

/* Running */

static void on_readable(int events, void *arg)
{
    (void)events;
    struct build *build = arg;
    ssize_t got = relay_output(build);
    if ((got <= 0 && got != -EAGAIN) || http_response_is_congested(build->reply))
        poller_set(build->pipe_poller, 0);
}

static void on_drain(void *arg)
{
    struct build *build = arg;
    if (build->pipe_poller)
        poller_set(build->pipe_poller, UV_READABLE);
}

static void run_if_ready(struct build *build)
{
    if (build->stage != FILLED || build->agent != AGENT_READY)
        return;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        decide(build, "its pod cannot make a pipe", NULL);
        end_reply(build);
        return;
    }
    build->stage = RUNNING;
    build->pipe = ends[0];
    build->pipe_poller = poller_new(build->loop, ends[0], UV_READABLE, on_readable, build);

    AUTO_CLOSE int theirs = ends[1];
    json_t *run = json_copy(json_at(build->order, "run"));
    json_object_set_new(run, "type", json_string("run"));
    inner_send(build->inner, run, &theirs, 1);
}

static void on_packet(struct packet *packet, void *arg)
{
    struct build *build = arg;
    const char *type = json_text_at(packet->message, "type", "");
    if (text_equal(type, "ready")) {
        build->agent = AGENT_READY;
        run_if_ready(build);
    } else if (text_equal(type, "exited") && build->stage == RUNNING) {
        on_exited(build, (int)json_int_at(packet->message, "status", -1));
    } else if (text_equal(type, "failed")) {
        decide(build, json_text_at(packet->message, "message", "its container failed"), NULL);
        inner_end(build->inner);
    }
}

/* Starting */

static void fill(void *arg)
{
    struct build *build = arg;
    build->result = build_folders_fill(build->order, &build->bundles, &build->error);
}

static void on_filled(void *arg)
{
    struct build *build = arg;
    inbox_close(build->inbox);
    build->stage = FILLED;
    if (build->result < 0)
        decide(build, build->error.message, NULL);
    if (build->ending)
        end_reply(build);
    else
        run_if_ready(build);
}

/* The agent then ends the step, and with both containers gone the Job is over. */
static void leave(void *arg)
{
    (void)arg;
    _exit(0);
}

static int find_bundle(const struct build *build, const json_t *digest, int *ret, struct error *err)
{
    const char *text = json_string_value(digest);
    *ret = text ? inbox_find(build->inbox, text) : -1;
    return text && *ret < 0 ? error_say(err, -ENOENT, "the bundle %s has not come", text) : 0;
}

static int read_order(struct build *build, struct slice body, struct error *err)
{
    AUTO_JSON json_t *order = NULL;
    struct build_bundles *bundles = &build->bundles;
    int r = json_parse(body, &order, err);
    if (r == 0)
        r = find_bundle(build, json_at(order, "bundles.source"), &bundles->source, err);
    if (r == 0)
        r = find_bundle(build, json_at(order, "bundles.layer"), &bundles->layer, err);
    if (r == 0)
        r = find_bundle(build, json_at(order, "bundles.luggage"), &bundles->luggage, err);
    if (r == 0 && (bundles->source < 0 || !json_is_object(json_at(order, "run"))))
        r = error_say(err, -EINVAL, "a step needs a source, and something to run");
    if (r == 0)
        build->order = take_ptr(&order);
    return r;
}

static void on_order(struct http_request *request, struct slice body, void *arg)
{
    static const struct http_request_events events = {.on_drain = on_drain, .on_abort = leave};
    struct build *build = arg;
    struct error err;
    if (build->stage != AWAITING_ORDER) {
        http_respond_problem(request, 409, "a pod runs one step in its life");
        return;
    }
    if (read_order(build, body, &err) < 0) {
        http_respond_problem(request, 400, "%s", err.message);
        return;
    }
    build->stage = FILLING;
    build->reply = request;
    http_request_listen(request, &events, build);
    http_response_begin(request, 200);
    http_response_header(request, SLICE("content-type"), SLICE("application/x-ndjson"));
    http_response_body(request, HTTP_LENGTH_UNKNOWN);
    beat(build);
    work_submit(build->loop, fill, on_filled, build);
}

static bool is_for(const struct http_request *request, const char *method, const char *path)
{
    return slice_equal(request->method, slice_of(method)) &&
           slice_equal(request->path, slice_of(path));
}

static void on_request(struct http_request *request, void *arg)
{
    struct build *build = arg;
    if (is_for(request, "POST", "/v1/step"))
        http_request_collect(request, LARGEST_ORDER, on_order, build);
    else if (is_for(request, "GET", "/v1/output") && build->stage == ENDED && build->output >= 0)
        build_output_serve(request, build->output);
    else
        http_respond_problem(request, 404, "a build's pod has nothing there");
}

static void on_terminate(uv_signal_t *handle, int number)
{
    (void)number;
    leave(handle->data);
}

int build_run(struct error *err)
{
    static const struct inner_events inner_events = {on_packet, on_agent_gone};
    static const struct control_events control_events = {.on_request = on_request};

    uv_loop_t *loop = uv_default_loop();
    struct build build = {
        .loop = loop,
        .inbox = inbox_new(loop, NULL, NULL),
        .heartbeat = timer_new(loop, beat, &build),
        .pipe = -1,
        .output = -1,
    };
    uv_signal_init(loop, &build.terminate);
    uv_signal_start(&build.terminate, on_terminate, SIGTERM);

    struct control *control;
    int no_log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int r = inner_open(loop, no_log, -1, &inner_events, &build, &build.inner, err);
    if (r == 0)
        r = control_open(loop, build.inbox, &control_events, &build, &control, err);
    if (r == 0)
        uv_run(loop, UV_RUN_DEFAULT);
    return r;
}
