/* fleet.h: the slots that this router has been lent, as docs/router-link.md describes them.
 *
 *     target ── instances that have an idle slot, the least busy first
 *                 └── the slots that we hold ── a connection, and the call on it
 *
 * Among equals, the instance and the slot that were used last are used next, as they are warm.
 *
 * An instance lives while we hold a slot of it, so any function here that can give back a slot can
 * free the instance. Nothing here reads a clock or waits for a socket. */
#pragma once

#include "base/map.h"

struct call;
struct http_upstream;
struct tray;

enum instance_fault { FAULT_NONE, FAULT_TIMEOUT, FAULT_OUT_OF_MEMORY, FAULT_BROKEN };
enum instance_end { END_NONE, END_CRASHED, END_OUT_OF_MEMORY };

/* What the executor has yet to hear about a target. */
struct load {
    int64_t calls, busy_us, wait_us;
    struct tally *tally; /* NULL unless some were on a side of a canary */
    size_t reported_waiting;
    uint64_t reported_at;
    struct list_node unreported;
};

struct target {
    struct fleet *fleet;
    char *name; /* FUNCTION_UID@REVISION */
    size_t references;
    struct list available;
    size_t slot_count; /* idle or busy, on instances that still take calls */
    struct list queue; /* of calls */
    size_t active;
    /* For offers.h. */
    struct list offers; /* calls, the oldest first, but for those known to have been taken */
    struct list open_slots;
    int64_t recent_calls_us;
    struct map backlogs; /* by trigger; see backlog.h */
    int64_t lag;         /* their sum */
    struct load load;
};

struct instance {
    struct target *target;
    char *id, *address;
    char *pass; /* NULL unless it is in a pod */
    int64_t timeout_ms;
    char start[16]; /* the Kaon-Start of calls that were waiting at started_us; may be empty */
    int64_t started_us;
    struct list_node available;
    struct list slots, idle;
    size_t owed;      /* recalled while busy */
    size_t lasting;   /* of its calls: see lasting.h */
    bool is_draining; /* the executor will end it once its slots are back */
    bool takes_no_tray;
    enum instance_fault fault;
    enum instance_end end;
};

struct slot {
    struct instance *instance;
    struct list_node sibling, idle;
    struct http_upstream *upstream; /* owned; made by the first call */
    struct call *call;
    /* For offers.h. The slot is not released while it has offers, or is open to them. */
    struct tray *tray; /* owned; or NULL */
    struct list offers;
    struct list_node open;
};

/* Starts as all zeros but for the callback. */
struct fleet {
    struct map targets, instances; /* an instance that has ended is no longer listed */
    /* That many slots have been closed, and are the executor's again. */
    void (*on_return)(const struct instance *instance, size_t count, void *arg);
    void *arg;
};

struct loan {
    const char *target, *instance, *address;
    const char *pass;  /* or NULL */
    const char *start; /* NULL unless the instance is new */
    size_t slots;
    int64_t timeout_ms;
    int64_t now_us;
};

/* Finds or makes a target. The caller owns a reference to it. */
struct target *fleet_hold_target(struct fleet *fleet, const char *name);
struct target *target_hold(struct target *target);
void target_release(struct target *target); /* accepts NULL */

int64_t target_revision(const struct target *target);

void fleet_borrow(struct fleet *fleet, const struct loan *loan);

/* NULL when none is idle. The slot is busy until slot_release. */
struct slot *target_take_slot(struct target *target);
void slot_release(struct slot *slot);

/* Returns idle slots now, and busy ones as they are released. */
void instance_recall(struct instance *instance, size_t count);

/* After either, the instance gets no more calls. Only after a fault are its slots returned. */
void instance_fault(struct instance *instance, enum instance_fault fault);
void instance_end(struct instance *instance, enum instance_end end);

static inline size_t target_count_waiting(const struct target *target)
{
    return target->queue.length + target->offers.length;
}

static inline size_t instance_count_calls(const struct instance *instance)
{
    return instance->slots.length - instance->idle.length;
}

static inline bool instance_takes_calls(const struct instance *instance)
{
    return instance->fault == FAULT_NONE && instance->end == END_NONE;
}
