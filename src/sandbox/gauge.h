/* gauge.h: what processes use, as /proc tells it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* How much an instance's threads have wanted a CPU so far. */
struct cpu_demand {
    int64_t us;     /* running, and waits for a CPU that have ended; negative if unknown */
    int64_t sleeps; /* how often one has given up a CPU by choice */
    bool runnable;  /* one is running or waiting for a CPU now */
};

/* The process's share of the memory that no file backs. Negative if it cannot tell. */
int64_t gauge_memory(pid_t process);

/* Appends the id of each of its threads, on a line of its own. */
void gauge_list_threads(pid_t process, struct buffer *out);

/* Of the first few dozen threads of such a list. */
struct cpu_demand gauge_cpu_demand(struct slice threads);
