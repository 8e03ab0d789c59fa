/* sample.h: each function's metrics at one moment, summed over the server's processes. */
#pragma once

#include "base/map.h"
#include "cli/session.h"
#include "metrics/histogram.h"

struct function_sample {
    char *namespace, *name;
    int64_t calls, failed; /* a call has failed if its status is 5xx */
    struct histogram duration;
    int64_t running, waiting, lag;
    int64_t instances, memory_bytes, cpu_us;
};

struct sample {
    struct map functions; /* by NAMESPACE/NAME; only those that have figures */
    int64_t time_ms;
    bool is_complete;
};

/* Of the session's namespace, or of all. The caller frees *ret. */
int sample_take(struct session *session, bool of_all, struct sample **ret, struct error *err);

/* Accepts a NULL *sample. */
void sample_free(struct sample **sample);
#define AUTO_SAMPLE CLEANUP(sample_free)

/* Never NULL: a function without figures is added, with zeros. */
struct function_sample *sample_of(struct sample *sample, const char *namespace, const char *name);

/* Says on stderr if some of the figures are missing. */
void sample_note_gaps(const struct sample *sample);
