/* footprint.h: what a process has used, as /proc/PID/stat tells it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Each is negative if the process has gone. Times rise by the kernel's tick, which is 10 ms. */
struct footprint {
    int64_t cpu_us;
    int64_t family_cpu_us; /* with that of the children that it has waited for */
    int64_t resident_bytes;
};

struct footprint footprint_of(pid_t process);
