/* call.h: one request to a function, from its head to the end of its reply.
 *
 *                      ┌► OFFERED ─┐
 *                      ▼           ▼
 *     GATHERING ──► WAITING ──► RUNNING ──► BROKEN
 *                      ▲───────────┤ if the function never saw it
 *                      └─ PUT_OFF ◄┘
 *
 * call.c deals with the caller, queue.c and offers.c with the waiting, and relay.c with the
 * instance. A call can end in any state. It outlives a caller who leaves while it has a slot,
 * because the instance is busy all the same. Loop thread only. */
#pragma once

#include "base/clock.h"
#include "base/timer.h"
#include "router/backlog.h"
#include "router/catalog.h"
#include "router/headers.h"
#include "router/link.h"
#include "router/problem.h"
#include "router/ration.h"

#define CALL_MAX_STRUCTURED_BODY MIB /* it is held whole, and parsed on the loop */

/* What all calls share. */
struct router {
    const struct role *role;
    struct catalog catalog;
    struct fleet fleet;
    struct follower *follower;
    struct link *link;
    struct usage_sender *usage;
    struct ration ration;
    const struct proxies *proxies; /* that the public listener trusts, or NULL */
    struct http_server *servers[ROLE_SOCKET_COUNT];
    struct refusals *unmatched; /* NULL until a request has matched no route */
    int64_t leave_by_ms;        /* 0 until lasting_end_all */
    struct list spare_calls;    /* ended ones, whose timers and buffers are used again */
};

/* Each state names what its deadline is. A calling function's may come sooner. */
enum call_state {
    CALL_GATHERING, /* a short body is read before a slot is spent on it; clientTimeout */
    CALL_WAITING,   /* queueTimeout */
    CALL_OFFERED,   /* it is on a busy slot's tray; OFFER_MS */
    CALL_RUNNING,   /* the revision's timeout, or see lasting.h */
    CALL_BROKEN,    /* its connection is lost; the time that the executor has to say why */
    CALL_PUT_OFF,   /* its pod had no free slot after all; a short pause */
};

struct call {
    struct router *router;
    enum call_state state;
    struct timer *deadline;

    struct http_request *request; /* NULL once the caller has left or been answered */
    char id[32];
    bool authenticated, has_cors; /* as in struct origin */
    struct buffer head;           /* for the instance */
    struct buffer body;           /* if gathered; later, the trace of a handler that failed */
    bool streams_body;            /* it is not gathered, but passed on as it comes */
    bool structured;              /* it is a CloudEvent, to be unwrapped once gathered */
    bool body_ended, body_spent;

    struct function *function; /* NULL once that is deleted */
    struct list_node of_function;
    int64_t revision; /* 0 unless pinned */
    enum split_side side;
    bool is_event;         /* a trigger delivers it; known only if it has a side */
    struct target *target; /* a reference; NULL until a revision is known */
    struct list_node in_line;
    int64_t queued_us, dispatched_us;
    int attempts;
    int64_t caller_deadline; /* as in struct origin */
    int64_t overtime_ms;     /* how much of its timeout lies beyond that, while running */
    bool has_lag;
    int64_t lag;             /* as in struct origin */
    struct backlog *backlog; /* NULL unless it has reported that */

    struct slot *offered_to;
    struct list_node on_tray;

    struct slot *slot;
    struct lasting *lasting; /* NULL unless lasting.h has taken over the deadline */
    size_t overdraft;        /* of the reply, passed on although the caller was congested */
    bool responding;         /* the caller has been sent the reply's head, or would have been */
    bool half_closed;
    bool awaits_continue; /* its body is held back until the pod has taken the call */
    bool reports_failure; /* the reply is the runtime's report of this problem: */
    enum problem_kind failure;

    /* For outcome.h. */
    int64_t arrived_us;
    int status;               /* of its reply or its problem; 0 if the caller left before either */
    bool is_lasting;          /* a WebSocket or an event stream: its duration is no latency */
    const char *error;        /* its Kaon-Error, or NULL */
    struct call_spans *spans; /* NULL unless it is sampled; see spans.h */
};

/* Takes over as the request's handler. Call it before any of the body has been given out,
 * or with all of it in origin. False if it has refused the body as too large, and made no call. */
bool call_start(struct router *router, struct http_request *request, struct function *function,
                int64_t revision, const struct origin *origin);

/* What is left of the caller's deadline, or limit_ms if that is less. */
static inline int64_t call_time_left(const struct call *call, int64_t limit_ms)
{
    if (!call->caller_deadline)
        return limit_ms;
    int64_t left_ms = call->caller_deadline - clock_wall_ms();
    return CLAMP(left_ms, 0, limit_ms);
}

/* How its instance was started, if the call waited for that; else NULL. */
const char *call_start_kind(const struct call *call);

/* Adds Kaon-Start to a response that has been begun, if the call waited for its instance. */
void call_tell_start(struct call *call);

/* Makes this the call's outcome, unless it has failed already. */
void call_note_problem(struct call *call, enum problem_kind kind);

/* Tells the caller, if there still is one, and lets go of the request. Only an authenticated caller
 * sees cause, which may be NULL. */
void call_answer_problem(struct call *call, enum problem_kind kind, const char *detail,
                         const char *cause);

/* Adds a line to the function's log. */
void call_log(struct call *call, const char *message);

/* The call must have left its queue, slot and request. */
void call_free(struct call *call);
