#include "controller/departure.h"

#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/audit.h"
#include "controller/leader.h"
#include "controller/relay.h"
#include "controller/reply.h"
#include "http/drain.h"
#include "model/scale.h"
#include "trace/tracer.h"

#define LINGER_MS (3 * SECOND_MS)
#define HASTY_MS (2 * SECOND_MS)

enum { SWEEP_MS = 50 };

struct departure {
    struct controller *controller;
    struct http_server *server;
    uv_signal_t signal;
    struct timer *sweep;
    bool has_begun, is_retired, is_drained;
    int status;
};

static void exit_if_done(const struct departure *departure)
{
    if (!departure->is_retired || !departure->is_drained)
        return;
    audit_finish(departure->controller);
    tracer_finish();
    _exit(departure->status);
}

static void on_retired(struct controller *controller)
{
    controller->departure->is_retired = true;
    exit_if_done(controller->departure);
}

static void on_drained(void *arg)
{
    struct departure *departure = arg;
    departure->is_drained = true;
    exit_if_done(departure);
}

/* Again and again, since a request that came just in time may yet turn into a stream. */
static void sweep(void *arg)
{
    struct departure *departure = arg;
    if (!departure->controller->is_leaving) {
        departure->controller->is_leaving = true;
        leader_retire(departure->controller->leader, on_retired);
    }
    replies_end_open_ended(departure->controller, relay_to_leader);
    relay_cut_streams(departure->controller, NULL);
    timer_start(departure->sweep, SWEEP_MS);
}

static void begin(struct departure *departure, int64_t linger_ms, int64_t deadline_ms)
{
    if (departure->has_begun)
        return;
    departure->has_begun = true;
    leader_stop_campaigning(departure->controller->leader);
    struct http_drain drain = {
        .servers = &departure->server,
        .count = 1,
        .linger_ms = linger_ms,
        .deadline_ms = deadline_ms,
        .on_closed = sweep,
        .on_done = on_drained,
        .arg = departure,
    };
    http_drain_start(departure->controller->role->loop, &drain);
}

static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    begin(CONTAINER_OF(signal, struct departure, signal), LINGER_MS, SCALE_LONGEST_CALL_MS);
}

void departure_hasten(struct controller *controller)
{
    struct departure *departure = controller->departure;
    if (departure->status != EXIT_FAILURE)
        log_error("another controller has taken over, so this one must start afresh");
    departure->status = EXIT_FAILURE;
    begin(departure, 0, HASTY_MS);
    timer_start(departure->sweep, 0);
}

struct departure *departure_new(struct controller *controller, struct http_server *server)
{
    struct departure *departure = xmalloc(sizeof *departure);
    *departure = (struct departure){
        .controller = controller,
        .server = server,
        .sweep = timer_new(controller->role->loop, sweep, departure),
    };
    uv_signal_init(controller->role->loop, &departure->signal);
    uv_signal_start(&departure->signal, on_signal, SIGTERM);
    return departure;
}
