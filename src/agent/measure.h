/* measure.h: what instances use, where they have no cgroups of their own to count it. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* The bytes, ranUs, cpuUs, sleeps and runnable of a process and its descendants, short of those
 * that is_apart claims for other instances. The caller owns the result. */
json_t *measure_family(pid_t process, bool (*is_apart)(pid_t process, void *arg), void *arg);
