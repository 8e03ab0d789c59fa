#include "metrics/catalog.h"

#include "base/text.h"

#define OF_FUNCTION "namespace", "function"
#define OF_TRIGGER "namespace", "trigger"
#define IN_SECONDS .is_time = true

/* clang-format off */
const struct metric metric_catalog[METRIC_COUNT] = {
    [METRIC_UP] = {"kaon_up", {"role"},
        "Whether the process gave its figures for this scrape.",
        METRIC_GAUGE},
    [METRIC_VERSION] = {"kaon_version_info", {"version"},
        "The release that the process runs.",
        METRIC_GAUGE},
    [METRIC_PROCESS_START] = {"kaon_process_start_time_seconds", {0},
        "When the process started, since 1970.",
        METRIC_GAUGE, IN_SECONDS},
    [METRIC_PROCESS_CPU] = {"kaon_process_cpu_seconds_total", {0},
        "CPU time that the process has used.",
        METRIC_COUNTER, IN_SECONDS},
    [METRIC_PROCESS_MEMORY] = {"kaon_process_resident_memory_bytes", {0},
        "Resident memory of the process, with what it shares.",
        METRIC_GAUGE},
    [METRIC_PROCESS_FDS] = {"kaon_process_open_fds", {0},
        "Descriptors that the process has open.",
        METRIC_GAUGE},
    [METRIC_PROCESS_MAX_FDS] = {"kaon_process_max_fds", {0},
        "Descriptors that the process may have open.",
        METRIC_GAUGE},

    [METRIC_CALLS] = {"kaon_calls_total", {OF_FUNCTION, "code"},
        "Calls that have ended, by HTTP status.",
        METRIC_COUNTER},
    [METRIC_CALL_ERRORS] = {"kaon_call_errors_total", {OF_FUNCTION, "error"},
        "Calls that ended with a Kaon-Error.",
        METRIC_COUNTER},
    [METRIC_CALL_DURATION] = {"kaon_call_duration_seconds", {OF_FUNCTION},
        "Time from a call's head to the end of its reply.",
        METRIC_HISTOGRAM, IN_SECONDS},
    [METRIC_CALL_WAIT] = {"kaon_call_wait_seconds_total", {OF_FUNCTION},
        "Time that calls have waited for an instance.",
        METRIC_COUNTER, IN_SECONDS},
    [METRIC_COLD_CALLS] = {"kaon_cold_calls_total", {OF_FUNCTION},
        "Calls that waited for their instance to start.",
        METRIC_COUNTER},
    [METRIC_CALLS_WAITING] = {"kaon_calls_waiting", {OF_FUNCTION},
        "Calls in the router's queue.",
        METRIC_GAUGE},
    [METRIC_CALLS_RUNNING] = {"kaon_calls_running", {OF_FUNCTION},
        "Calls that an instance has.",
        METRIC_GAUGE},
    [METRIC_REFUSED] = {"kaon_refused_requests_total", {OF_TRIGGER, "code"},
        "Requests that a route refused before they became calls, by HTTP status.",
        METRIC_COUNTER},
    [METRIC_UNMATCHED] = {"kaon_unmatched_requests_total", {"code"},
        "Requests that matched no route, by HTTP status.",
        METRIC_COUNTER},

    [METRIC_STARTS] = {"kaon_starts_total", {OF_FUNCTION, "kind"},
        "Starts of instances and templates, by kind: pool, fresh, fork or thaw.",
        METRIC_COUNTER},
    [METRIC_START_DURATION] = {"kaon_start_duration_seconds", {"kind"},
        "Time from wanting a start until it is done.",
        METRIC_HISTOGRAM, IN_SECONDS},
    [METRIC_INSTANCE_FAILURES] = {"kaon_instance_failures_total", {OF_FUNCTION, "reason"},
        "Instances that ended unasked, and loads that failed.",
        METRIC_COUNTER},
    [METRIC_INSTANCES] = {"kaon_instances", {OF_FUNCTION},
        "Instances that are starting, serving or draining.",
        METRIC_GAUGE},
    [METRIC_FUNCTION_MEMORY] = {"kaon_function_memory_bytes", {OF_FUNCTION},
        "Memory of the function's instances and templates, frozen ones too.",
        METRIC_GAUGE},
    [METRIC_FUNCTION_CPU] = {"kaon_function_cpu_seconds_total", {OF_FUNCTION},
        "CPU time that the function's instances have used.",
        METRIC_COUNTER, IN_SECONDS},
    [METRIC_FUNCTIONS] = {"kaon_functions", {0},
        "Functions that are deployed.",
        METRIC_GAUGE},
    [METRIC_FROZEN] = {"kaon_frozen_containers", {0},
        "Idle templates and instances that are kept frozen.",
        METRIC_GAUGE},
    [METRIC_POOL] = {"kaon_pool_containers", {"runtime"},
        "Generic containers that are ready to be specialized.",
        METRIC_GAUGE},
    [METRIC_MEMORY_USED] = {"kaon_memory_used_bytes", {0},
        "Memory of all containers, the pools' too.",
        METRIC_GAUGE},
    [METRIC_MEMORY_BUDGET] = {"kaon_memory_budget_bytes", {0},
        "The memoryBudget, if there is one.",
        METRIC_GAUGE},

    [METRIC_EVENTS] = {"kaon_events_total", {OF_TRIGGER, "outcome"},
        "Attempts to deliver an event, by outcome: succeeded, retrying or dead-lettered.",
        METRIC_COUNTER},
    [METRIC_LAG] = {"kaon_lag_events", {OF_TRIGGER, "function"},
        "Events that have yet to be delivered, at a broker or in the built-in queue.",
        METRIC_GAUGE},
    [METRIC_TRIGGER_CONNECTED] = {"kaon_trigger_connected", {OF_TRIGGER},
        "Whether a trigger that is not paused is connected to its broker.",
        METRIC_GAUGE},

    [METRIC_QUEUE_EVENTS] = {"kaon_queue_events", {"namespace", "state"},
        "Events in the built-in queue, by state: due or delayed.",
        METRIC_GAUGE},
    [METRIC_DEAD_LETTERS] = {"kaon_dead_letters", {"namespace"},
        "Dead letters in the built-in queue.",
        METRIC_GAUGE},
    [METRIC_QUEUE_USED] = {"kaon_queue_used_bytes", {0},
        "What the built-in queue holds, as it counts against maxQueue.",
        METRIC_GAUGE},
    [METRIC_QUEUE_LIMIT] = {"kaon_queue_limit_bytes", {0},
        "The maxQueue setting.",
        METRIC_GAUGE},
    [METRIC_DISK_FREE] = {"kaon_disk_free_bytes", {0},
        "Space left on the data folder's file system.",
        METRIC_GAUGE},
    [METRIC_DISK_SIZE] = {"kaon_disk_size_bytes", {0},
        "Size of the data folder's file system.",
        METRIC_GAUGE},

    [METRIC_BUILDS] = {"kaon_builds_total", {"result"},
        "Builds that have ended, by result: succeeded, failed or cancelled.",
        METRIC_COUNTER},
    [METRIC_BUILD_DURATION] = {"kaon_build_duration_seconds", {0},
        "Time that a build took, unless it was cancelled.",
        METRIC_HISTOGRAM, IN_SECONDS},
    [METRIC_BUILDS_WAITING] = {"kaon_builds_waiting", {0},
        "Builds that wait for their turn.",
        METRIC_GAUGE},
    [METRIC_BUILDS_RUNNING] = {"kaon_builds_running", {0},
        "Builds that are under way.",
        METRIC_GAUGE},
};
/* clang-format on */

enum metric_id metric_named(struct slice name)
{
    enum metric_id id = 0;
    while (id < METRIC_COUNT && !slice_equal(name, slice_of(metric_catalog[id].name)))
        id++;
    return id;
}

bool metric_has_namespace(const struct metric *metric)
{
    return text_equal(metric->labels[0], "namespace");
}
