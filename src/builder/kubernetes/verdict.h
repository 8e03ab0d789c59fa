/* verdict.h: what the status of a step's pod means for the step. Pure. */
#pragma once

#include "base/json.h"

enum verdict {
    VERDICT_STARTING,
    VERDICT_UNPLACED, /* no node takes it, until one is freed or added */
    VERDICT_STUCK,    /* on its node, most often for want of an image */
    VERDICT_RUNNING,
    VERDICT_LOST,
};

/* Sets *ret_cause, which the caller frees, unless the pod is starting or running. */
enum verdict verdict_of(const json_t *pod, char **ret_cause);

/* Of the container in which the command runs. */
bool verdict_ran_out_of_memory(const json_t *pod);
