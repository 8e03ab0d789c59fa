#include "router/queue.h"

#include "base/clock.h"
#include "base/shortage.h"
#include "base/units.h"
#include "router/lasting.h"
#include "router/offers.h"
#include "router/outcome.h"
#include "router/relay.h"

enum { MAX_ATTEMPTS = 8 };

#define DELETED "the function has been deleted"
#define NOT_LOADED "the function failed to load"
#define NOT_REACHED "no instance of the function could be reached"

static struct target *hold_revision(struct call *call, int64_t revision)
{
    AUTO_FREE char *name = xasprintf("%s@%lld", call->function->uid, (long long)revision);
    return fleet_hold_target(&call->router->fleet, name);
}

/* A reference to where the call belongs now. NULL while no revision has loaded. */
static struct target *hold_target(struct call *call)
{
    struct function *function = call->function;
    if (call->revision)
        return hold_revision(call, call->revision);
    if (call->side == SIDE_CANARY && function->split) {
        if (!function->split->target)
            function->split->target = hold_revision(call, function->split->revision);
        return target_hold(function->split->target);
    }
    if (!function->ready_revision)
        return NULL;
    if (!function->target) {
        function->target = hold_revision(call, function->ready_revision);
        function->target_revision = function->ready_revision;
    }
    return target_hold(function->target);
}

static struct list *line_of(const struct call *call)
{
    return call->target ? &call->target->queue : &call->function->unplaced;
}

static void occupy(struct call *call, struct slot *slot)
{
    call->slot = slot;
    slot->call = call;
    call->target->active++;
    call->attempts++;
}

static void leave_slot(struct call *call)
{
    if (!call->slot)
        return;
    if (call->lasting)
        lasting_end(call);
    call->target->active--;
    struct slot *slot = take_ptr(&call->slot);
    struct call *next = offers_take_next(slot);
    if (next) {
        occupy(next, slot);
        relay_follow_offer(next);
    } else {
        slot_release(slot);
    }
}

/* Returns the call's reference to its target, or NULL. */
static struct target *leave_target(struct call *call)
{
    leave_slot(call);
    list_remove(&call->in_line);
    return take_ptr(&call->target);
}

/* For a call whose target the caller holds and is about to serve. */
static void fail_in_line(struct call *call, enum problem_kind kind, const char *detail,
                         const char *cause)
{
    call_answer_problem(call, kind, detail, cause);
    outcome_record(call);
    target_release(leave_target(call));
    call_free(call);
}

static void dispatch(struct call *call, struct slot *slot)
{
    occupy(call, slot);
    struct error err;
    int r = relay_start(call, &err);
    if (r == 0) {
        list_remove(&call->in_line);
        return;
    }
    if (!shortage_is_cause(r))
        link_fault(call->router->link, slot->instance, FAULT_BROKEN);
    leave_slot(call);
    if (shortage_is_cause(r) || call->attempts >= MAX_ATTEMPTS) {
        call_log(call, err.message);
        fail_in_line(call, PROBLEM_UNAVAILABLE, NOT_REACHED, err.message);
    }
}

static struct call *first_in(const struct list *line)
{
    return LIST_FIRST(line, struct call, in_line);
}

static void serve(struct router *router, struct target *target)
{
    while (target->available.first && target_count_waiting(target) > 0) {
        if (target->queue.first)
            dispatch(first_in(&target->queue), target_take_slot(target));
        else
            offers_withdraw(first_in(&target->offers)->offered_to);
    }
    while (target->queue.first && offers_make(first_in(&target->queue)))
        continue;
    link_note_load(router->link, target);
}

/* Takes a reference to target, which may be NULL. */
static void serve_and_release(struct router *router, struct target *target)
{
    if (target)
        serve(router, target);
    target_release(target);
}

void queue_serve(struct target *target)
{
    struct call *first = first_in(&target->queue) ?: first_in(&target->offers);
    if (first)
        serve_and_release(first->router, target_hold(target));
}

void queue_finish(struct call *call)
{
    struct router *router = call->router;
    outcome_record(call);
    struct target *target = leave_target(call);
    call_free(call);
    serve_and_release(router, target);
}

void queue_fail(struct call *call, enum problem_kind kind, const char *detail, const char *cause)
{
    call_answer_problem(call, kind, detail, cause);
    queue_finish(call);
}

/* Calls that instances yet to start will take do not count as queued. Otherwise a function with a
 * short queue could never start, or grow. */
static bool has_room(const struct call *call)
{
    const struct scale *scale = &call->function->scale;
    int64_t waiting =
        (int64_t)(call->target ? target_count_waiting(call->target) : line_of(call)->length);
    if (waiting < scale->queue || (call->target && call->target->available.first))
        return true;
    int64_t most = scale->max * catalog_concurrency(&call->router->catalog, call->function);
    int64_t held = call->target ? (int64_t)call->target->slot_count : 0;
    return waiting < scale->queue + most - held;
}

static void start_waiting(struct call *call, int64_t waited_ms)
{
    call->state = CALL_WAITING;
    if (call->streams_body)
        http_request_pause(call->request);
    int64_t patience_ms = MAX(call->function->scale.queue_timeout_ms - waited_ms, 0);
    timer_start(call->deadline, call_time_left(call, patience_ms));
}

/* The call is in its line. It may be gone on return. */
static void wait_in_line(struct call *call, int64_t waited_ms)
{
    start_waiting(call, waited_ms);
    if (call->target)
        serve_and_release(call->router, target_hold(call->target));
}

void queue_put_back(struct call *call)
{
    start_waiting(call, (clock_now_us() - call->queued_us) / 1000);
    LIST_FOR_EACH(other, &call->target->queue, struct call, in_line) {
        if (other->queued_us >= call->queued_us) {
            list_insert_before(&other->in_line, &call->in_line);
            return;
        }
    }
    list_append(&call->target->queue, &call->in_line);
}

/* False if the call has nowhere to wait, and has been failed. */
static bool find_target(struct call *call)
{
    call->target = hold_target(call);
    if (call->target || call->function->load_pending)
        return true;
    queue_fail(call, PROBLEM_LOAD_FAILED, NOT_LOADED, call->function->load_error);
    return false;
}

/* The autoscaler hears of it with the load that the call adds. */
static void report_lag(struct call *call)
{
    struct slice trigger = http_request_header(call->request, SLICE("kaon-trigger"));
    call->backlog = backlog_report(call->router->link, call->router->role->loop, call->target,
                                   trigger.data ? trigger : SLICE(""), call->lag);
}

void queue_admit(struct call *call)
{
    if (call->function->split && !call->revision)
        split_assign(call);
    if (!find_target(call))
        return;
    if (!has_room(call)) {
        AUTO_FREE char *detail = xasprintf("the function is busy and its queue of %lld is full",
                                           (long long)call->function->scale.queue);
        fail_in_line(call, PROBLEM_QUEUE_FULL, detail, NULL);
        return;
    }
    if (call->has_lag && call->target)
        report_lag(call);
    call->queued_us = clock_now_us();
    list_append(line_of(call), &call->in_line);
    wait_in_line(call, 0);
}

void queue_retry(struct call *call, const char *cause)
{
    if (!call->function) {
        queue_fail(call, PROBLEM_NOT_FOUND, DELETED, NULL);
        return;
    }
    if (!call->request || call->body_spent || call->attempts >= MAX_ATTEMPTS) {
        queue_fail(call, PROBLEM_UNAVAILABLE, NOT_REACHED, cause);
        return;
    }

    struct router *router = call->router;
    struct target *previous = leave_target(call);
    if (find_target(call)) {
        list_prepend(line_of(call), &call->in_line);
        wait_in_line(call, (clock_now_us() - call->queued_us) / 1000);
    }
    serve_and_release(router, previous);
}

void queue_retry_elsewhere(struct call *call, const char *cause)
{
    int64_t waited_ms = (clock_now_us() - call->queued_us) / 1000;
    if (call->function && waited_ms < call->function->scale.queue_timeout_ms)
        call->attempts--;
    queue_retry(call, cause);
}

void queue_time_out(struct call *call)
{
    int64_t limit_ms = call->function->scale.queue_timeout_ms;
    int64_t waited_ms = (clock_now_us() - call->queued_us) / 1000;
    if (call->caller_deadline && call_time_left(call, limit_ms) < limit_ms - waited_ms) {
        const char *late =
            "no instance of the function was free by the calling function's deadline";
        call_log(call, late);
        queue_fail(call, PROBLEM_TIMEOUT, late, NULL);
        return;
    }
    AUTO_FREE char *detail =
        xasprintf("no instance of the function was free within its queueTimeout of %s",
                  duration_format(limit_ms).text);
    call_log(call, detail);
    queue_fail(call, PROBLEM_UNAVAILABLE, detail, NULL);
}

void queue_refuse(struct target *target, const char *error, const char *message)
{
    enum problem_kind kind = problem_named(error);
    const char *detail = "no instance of the function can be started";
    if (kind == PROBLEM_LOAD_FAILED)
        detail = NOT_LOADED;
    else if (kind == PROBLEM_NOT_FOUND)
        detail = "there is no such revision of the function";

    struct link *link = NULL;
    LIST_FOR_EACH(call, &target->queue, struct call, in_line) {
        link = call->router->link;
        fail_in_line(call, kind, detail, message);
    }
    if (link)
        link_note_load(link, target);
}

/* Moves those of the line's calls that follow the ready revision, and serves none yet. */
static void move_line(struct list *line)
{
    LIST_FOR_EACH(call, line, struct call, in_line) {
        if (call->revision)
            continue;
        target_release(leave_target(call));
        if (find_target(call))
            list_append(line_of(call), &call->in_line);
    }
}

void queue_follow_readiness(struct function *function)
{
    lasting_follow_revisions(function);
    struct call *oldest = LIST_FIRST(&function->calls, struct call, of_function);
    struct router *router = oldest ? oldest->router : NULL;
    struct target *previous = function->target;
    if (previous && function->target_revision == function->ready_revision)
        return;
    function->target = NULL;
    if (previous)
        offers_withdraw_all(previous);

    if (router && (function->ready_revision || !function->load_pending)) {
        move_line(previous ? &previous->queue : &function->unplaced);
        if (previous)
            link_note_load(router->link, previous);
        if (function->target)
            serve(router, function->target);
    }
    target_release(previous);
}

/* Calls that wait for a canary that has been stopped go to the revision that serves. */
void queue_follow_split(struct function *function, struct split *previous)
{
    lasting_follow_revisions(function);
    struct target *target = previous ? previous->target : NULL;
    if (!target)
        return;
    if (function->split && function->split->revision == previous->revision) {
        function->split->target = target;
        return;
    }
    offers_withdraw_all(target);
    struct call *first = first_in(&target->queue);
    if (first && previous->revision != function->ready_revision) {
        struct router *router = first->router;
        LIST_FOR_EACH(call, &target->queue, struct call, in_line)
            call->side = SIDE_NEITHER;
        move_line(&target->queue);
        link_note_load(router->link, target);
        if (function->target)
            serve(router, function->target);
    }
    target_release(target);
}

void queue_forget_function(struct function *function)
{
    lasting_forget_function(function);
    LIST_FOR_EACH(call, &function->calls, struct call, of_function)
        if (call->slot)
            offers_close(call->slot);
    /* A call that waits now has no slot before it that is idle or open, so none starts. */
    LIST_FOR_EACH(call, &function->calls, struct call, of_function) {
        if (call->slot || call->offered_to) {
            list_remove(&call->of_function);
            call->function = NULL;
        } else {
            queue_fail(call, PROBLEM_NOT_FOUND, DELETED, NULL);
        }
    }
    target_release(function->target);
    if (function->split)
        target_release(function->split->target);
}
