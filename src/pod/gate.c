#include "pod/gate.h"

#include "base/timer.h"
#include "base/work.h"
#include "pod/image.h"
#include "pod/tenant.h"

enum { LINGER_MS = 1000 }; /* for the executor to recall the slots that it has lent */

struct gate {
    struct tenant_setup parts;
    const struct tenant_ops *ops;
    struct tenant *tenant;
    uv_signal_t terminate;
    struct timer *linger; /* NULL until SIGTERM */
};

static void on_executor(void *arg)
{
    struct gate *gate = arg;
    gate->ops->greet(gate->tenant);
}

static void on_message(const json_t *message, void *arg)
{
    struct gate *gate = arg;
    gate->ops->obey(gate->tenant, message);
}

static void on_bundle(void *arg)
{
    struct gate *gate = arg;
    if (gate->ops->note_bundle)
        gate->ops->note_bundle(gate->tenant);
}

static const char *unready(void *arg)
{
    struct gate *gate = arg;
    return gate->ops->unready(gate->tenant);
}

static void on_stuck(int64_t instance, void *arg)
{
    struct gate *gate = arg;
    gate->ops->stop(gate->tenant, instance);
}

/* Leaving, from its last step to its first */

static void on_last_words_sent(void *arg)
{
    struct gate *gate = arg;
    uv_stop(gate->parts.loop);
}

static void on_tenant_gone(void *arg)
{
    struct gate *gate = arg;
    control_finish(gate->parts.control, on_last_words_sent, gate);
}

static void on_calls_ended(void *arg)
{
    struct gate *gate = arg;
    gate->ops->leave(gate->tenant, on_tenant_gone, gate);
}

static void on_lingered(void *arg)
{
    struct gate *gate = arg;
    calls_leave(gate->parts.calls, on_calls_ended, gate);
}

static void on_terminate(uv_signal_t *handle, int number)
{
    (void)number;
    struct gate *gate = CONTAINER_OF(handle, struct gate, terminate);
    if (gate->linger)
        return;
    gate->linger = timer_new(gate->parts.loop, on_lingered, gate);
    timer_start(gate->linger, gate->ops->note_leaving(gate->tenant) ? LINGER_MS : 0);
}

static void do_nothing(void *arg)
{
    (void)arg;
}

static int run(const struct tenant_ops *ops, struct error *err)
{
    static const struct control_events control_events = {on_executor, on_message};
    static const struct calls_events calls_events = {unready, on_stuck};
    static struct gate gate;

    struct tenant_setup *parts = &gate.parts;
    parts->loop = uv_default_loop();
    parts->inbox = inbox_new(parts->loop, on_bundle, &gate);
    int r = control_open(parts->loop, parts->inbox, &control_events, &gate, &parts->control, err);
    if (r == 0)
        r = calls_open(parts->loop, &calls_events, &gate, &parts->calls, err);
    if (r < 0)
        return r;
    gate.ops = ops;
    gate.tenant = ops->create(parts);

    uv_signal_init(parts->loop, &gate.terminate);
    uv_signal_start(&gate.terminate, on_terminate, SIGTERM);
    /* Starts the threads now, and not while a caller waits. */
    work_submit(parts->loop, do_nothing, NULL, NULL);
    uv_run(parts->loop, UV_RUN_DEFAULT);
    return 0;
}

int gate_run(struct error *err)
{
    return run(&runtime_tenant, err);
}

int gate_run_for_image(struct error *err)
{
    return run(&image_tenant, err);
}
