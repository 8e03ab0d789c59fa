/* registry.h: who in this process has figures to give. Nothing is done until a scrape comes. Loop
 * thread only. */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include "base/map.h"
#include "metrics/report.h"

/* Borrows both for good: "router" and "router-0". A process that has not said this reports none. */
void metrics_identify(const char *role, const char *process);

/* NULL until then. */
const char *metrics_role(void);

typedef void metrics_collector_fn(struct metrics_report *report, void *arg);

/* Has collect called for each report from now on. It must be quick, since the loop waits. */
void metrics_register(metrics_collector_fn *collect, void *arg);

typedef void metrics_member_fn(struct metrics_report *report, const void *member, void *arg);

/* The same for each value of a map, which it borrows for good. They are taken a few at a time, so
 * there may be any number, and the map may change meanwhile. A process has one such map at most. */
void metrics_register_members(const struct map *members, metrics_member_fn *collect, void *arg);

/* This process's figures, but for the members': all, or those of a namespace. The caller owns the
 * result. */
struct metrics_report *metrics_collect(const char *namespace);

typedef void metrics_gathered_fn(struct metrics_report *report, void *arg);

/* The same with the members', while the loop goes on with its other work. Calls done exactly once,
 * perhaps before returning, and done owns the report. */
void metrics_gather(uv_loop_t *loop, const char *namespace, metrics_gathered_fn *done, void *arg);

/* Puts what the kernel tells of a process, and that it is up. */
void metrics_put_process(struct metrics_report *report, const char *role, pid_t process);
