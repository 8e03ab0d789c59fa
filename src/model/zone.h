/* zone.h: time zones, from the system's tzdata.
 *
 * The C library knows one zone at a time, and can only be given another through the environment,
 * which no process with threads may change. So the files are read here (RFC 8536). Times are in
 * seconds since 1970, and a NULL zone is UTC. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/slice.h"

enum { ZONE_NAME_LONGEST = 63 };

struct zone;

/* A stretch of time in which the clocks are not changed. Two in a row may have the same offset. */
struct zone_span {
    int64_t start, end; /* end is outside it; INT64_MIN and INT64_MAX for none */
    int64_t offset;     /* local time less UTC */
};

/* name is such as "Europe/Berlin". Reads one small file; "UTC" needs none, and gives NULL. */
int zone_load(const char *name, struct zone **ret, struct error *err);
int zone_check(const char *name, struct error *err);

/* From the bytes of a TZif file. -EINVAL if they are not one. */
int zone_parse(struct slice bytes, struct zone **ret);

struct zone_span zone_span_at(const struct zone *zone, int64_t time);

/* RFC 3339 in local time: "2027-03-28T03:00:00.000+02:00". */
struct timestamp zone_timestamp(const struct zone *zone, int64_t wall_ms);

/* Accepts NULL. */
void zone_free(struct zone *zone);
