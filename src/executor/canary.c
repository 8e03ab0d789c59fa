#include "executor/canary.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "executor/function.h"
#include "executor/history.h"
#include "executor/verdict.h"
#include "executor/workload.h"

struct canary {
    int64_t revision;
    struct canary_rules rules;
    struct evidence evidence; /* whose weight is the stored one: 0 until it runs */
    int64_t step_began_at;
    struct timer *review;

    /* Our last proposal, if the stored status has yet to catch up with it. */
    int64_t proposed_weight;
    bool is_condemned;
    const char *awaiting; /* the reason that was last given for a wait in this step, or NULL */
};

static void on_review(void *arg)
{
    function_touch(arg);
}

void canary_free(struct canary *canary)
{
    if (canary)
        timer_free(canary->review);
    free(canary);
}

static void end(struct function *function, const struct canary_status *status)
{
    int64_t revision = function->canary->revision;
    canary_free(take_ptr(&function->canary));
    struct workload *workload = function_workload(function, revision);
    if (!workload || (status->phase == CANARY_NONE && revision == function->latest_revision))
        return;
    if (revision != function->serving_revision)
        workload_supersede(workload);
    if (status->revision != revision)
        return;

    bool is_promoted = status->phase == CANARY_PROMOTED;
    AUTO_FREE char *message = xasprintf("revision %jd was %s: %s", (intmax_t)revision,
                                        is_promoted ? "promoted" : "rolled back", status->message);
    if (is_promoted) {
        history_log(workload, NULL, NULL, message);
    } else {
        history_add_failure(workload, NULL, message);
        log_warning("function %s/%s: %s", function->namespace, function->name, message);
    }
}

static void begin_step(struct canary *canary, int64_t weight)
{
    canary->evidence.weight = weight;
    canary->evidence.canary = canary->evidence.stable = (struct tally){0};
    canary->step_began_at = clock_now_ms();
    canary->awaiting = NULL;
}

void canary_follow(struct function *function, const json_t *object)
{
    struct canary_status status = canary_status_read(object);
    bool is_under_way = canary_is_under_way(status.phase);
    function->canary_is_tried =
        status.phase == CANARY_RUNNING || status.phase == CANARY_ROLLED_BACK;
    if (function->canary && (!is_under_way || function->canary->revision != status.revision))
        end(function, &status);
    if (!is_under_way)
        return;

    if (!function->canary) {
        function->canary = xcalloc(1, sizeof *function->canary);
        function->canary->revision = status.revision;
        function->canary->review = timer_new(function->executor->role->loop, on_review, function);
    }
    function->canary->rules = canary_rules_read(object);
    if (status.weight != function->canary->evidence.weight)
        begin_step(function->canary, status.weight);
}

static void propose(struct function *function, int64_t weight, const char *reason,
                    const char *message)
{
    struct canary_status status = {CANARY_RUNNING, function->canary->revision, weight, reason,
                                   message};
    if (weight == 0)
        status.phase = CANARY_ROLLED_BACK;
    else if (weight == CANARY_WHOLE)
        status.phase = CANARY_PROMOTED;
    function->canary->proposed_weight = weight;
    function->canary->is_condemned = weight == 0;
    function_report_canary(function, canary_status_patch(&status));
}

void canary_begin(struct function *function)
{
    propose(function, canary_next_weight(&function->canary->rules, 0), "Started",
            "it is at its first step");
}

void canary_count(const struct workload *workload, const json_t *tally)
{
    struct function *function = workload->function;
    if (!tally || !function->canary)
        return;
    struct evidence *evidence = &function->canary->evidence;
    struct tally counted = tally_from_json(tally);
    if (workload->revision.number == function->canary->revision) {
        tally_add(&evidence->canary, &counted);
    } else if (workload->revision.number == function->serving_revision) {
        tally_add(&evidence->stable, &counted);
        tally_add(&evidence->stable_ever, &counted);
    }
    function_touch(function);
}

void canary_reconcile(struct function *function)
{
    struct canary *canary = function->canary;
    if (!canary || !canary->evidence.weight || canary->is_condemned)
        return;
    function_workload(function, canary->revision); /* It keeps its share of the minimum. */

    int64_t weight = canary->evidence.weight;
    canary->evidence.elapsed_ms = clock_now_ms() - canary->step_began_at;
    struct verdict verdict = verdict_reach(&canary->rules, &canary->evidence);
    if (verdict.review_in_ms)
        timer_start(canary->review, verdict.review_in_ms);

    bool is_moving = canary->proposed_weight > weight;
    if (verdict.kind == VERDICT_ROLL_BACK) {
        propose(function, 0, verdict.reason, verdict.message);
    } else if (verdict.kind == VERDICT_ADVANCE && !is_moving) {
        propose(function, canary_next_weight(&canary->rules, weight), verdict.reason,
                verdict.message);
    } else if (verdict.kind == VERDICT_AWAIT_CALLS && !is_moving &&
               !text_equal(verdict.reason, canary->awaiting)) {
        canary->awaiting = verdict.reason;
        propose(function, weight, verdict.reason, verdict.message);
    }
}

int64_t canary_weight(const struct function *function, int64_t revision)
{
    const struct canary *canary = function->canary;
    if (!canary || canary->revision != revision)
        return 0;
    return MAX(canary->evidence.weight, canary->proposed_weight); /* ready before the calls come */
}

static json_t *describe_side(int64_t revision, const struct tally *tally)
{
    return json_pack("{sI sI sI sI}", "revision", (json_int_t)revision, "calls",
                     (json_int_t)tally->calls, "errors", (json_int_t)tally->errors, "p90Us",
                     (json_int_t)verdict_latency_us(tally));
}

void canary_add_figures(const struct function *function, json_t *activity)
{
    const struct canary *canary = function->canary;
    if (!canary || !canary->evidence.weight)
        return;
    json_object_set_new(
        activity, "canary",
        json_pack("{sI sI so so}", "weight", (json_int_t)canary->evidence.weight, "elapsedMs",
                  (json_int_t)(clock_now_ms() - canary->step_began_at), "new",
                  describe_side(canary->revision, &canary->evidence.canary), "old",
                  describe_side(function->serving_revision, &canary->evidence.stable)));
}
