#include "triggers/delivery/job.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/timer.h"
#include "base/units.h"
#include "triggers/delivery/envelope.h"
#include "triggers/delivery/errand.h"
#include "triggers/delivery/figures.h"
#include "triggers/delivery/history.h"
#include "triggers/delivery/spans.h"
#include "triggers/delivery/status.h"
#include "triggers/delivery/tailor.h"

enum {
    LARGEST_REPLY = 8 * MIB,
    /* An event that takes the router down each time must not do so for ever. */
    MOST_FREE_DOUBTS = 20,
};

struct job {
    struct lane *lane;
    struct list_node node; /* in the lane's resting or due */
    struct list parcels;
    size_t unanswered_claims;
    int64_t running_parcels; /* as counted by the lane */
    int64_t attempts, doubts;
    bool is_batch;
    char *target;
    int64_t started_at, failed_at;
    struct timer *rest;
    struct span *span; /* of the attempt under way, if it is sampled */
};

static void free_job(struct job *job)
{
    list_remove(&job->node);
    timer_free(job->rest);
    free(job->target);
    free(job);
}

static void occupy(struct job *job)
{
    job->running_parcels = (int64_t)job->parcels.length;
    job->lane->running_parcels += job->running_parcels;
    job->lane->running_jobs++;
}

static void vacate(struct job *job)
{
    job->lane->running_parcels -= job->running_parcels;
    job->lane->running_jobs--;
}

static struct addressee addressee_of(const struct job *job, int64_t attempt)
{
    const struct lane *lane = job->lane;
    return (struct addressee){
        .namespace = lane->binding->namespace,
        .target = job->target,
        .trigger = lane->binding->name,
        .attempt = attempt,
        .lag = MAX(lane_lag(lane) - lane->running_parcels, 0),
    };
}

static void record(const struct job *job, const struct list *parcels, enum history_outcome outcome,
                   const struct call_result *result, const char *message)
{
    struct history_entry entry = {
        .outcome = outcome,
        .event_id = FIRST_PARCEL(parcels)->message.event.id,
        .count = (int64_t)parcels->length,
        .function = job->target,
        .attempt = job->attempts,
        .status = result->status,
        .duration_ms = clock_now_ms() - job->started_at,
        .request_id = result->request_id,
        .message = message,
    };
    history_add(job->lane->binding->history, &entry);
    figures_count_events(job->lane->binding, outcome, entry.count);
}

static void bury_all(struct job *job, struct list *parcels, const char *error,
                     const struct call_result *result)
{
    AUTO_JSON json_t *outcome = envelope_outcome(job->target, job->attempts, error, result);
    FOR_EACH_PARCEL(parcel, parcels)
        errand_bury(parcel, outcome);
}

/* Frees the job if that leaves it nothing. False if so. */
static bool drop_recalled(struct job *job)
{
    struct list unreturnable = {0};
    FOR_EACH_PARCEL(parcel, &job->parcels) {
        if (parcel->recalled && parcel->claimed)
            list_append(&unreturnable, &parcel->place);
        else if (parcel->recalled)
            lane_give_back(parcel);
    }
    if (unreturnable.length)
        bury_all(job, &unreturnable, "the trigger stopped before the function could be reached",
                 NULL);
    if (job->parcels.length)
        return true;
    free_job(job);
    return false;
}

void job_drop_recalled(struct lane *lane)
{
    LIST_FOR_EACH(job, &lane->resting, struct job, node)
        drop_recalled(job);
    LIST_FOR_EACH(job, &lane->due, struct job, node)
        drop_recalled(job);
}

static void on_rested(void *arg)
{
    struct job *job = arg;
    list_append(&job->lane->due, &job->node);
    lane_poke(job->lane);
}

static void set_alarm(struct job *job)
{
    const struct delivery_policy *policy = &job->lane->binding->policy;
    int64_t pause = backoff_delay(policy->backoff_ms, policy->longest_backoff_ms, job->attempts);
    timer_start_by(job->rest, MAX(job->failed_at + pause - clock_now_ms(), 0));
}

static void rest(struct job *job)
{
    if (!job->rest)
        job->rest = timer_new(job->lane->binding->hub->program->loop, on_rested, job);
    list_append(&job->lane->resting, &job->node);
    job->failed_at = clock_now_ms();
    set_alarm(job);
}

void job_shorten_rests(struct lane *lane)
{
    LIST_FOR_EACH(job, &lane->resting, struct job, node)
        set_alarm(job);
}

static void fail(struct job *job, const struct call_result *result, const char *error)
{
    const struct binding *binding = job->lane->binding;
    status_complain(binding->status, job->target, error);
    bool may_repeat = !FIRST_PARCEL(&job->parcels)->claimed;
    if (may_repeat && !drop_recalled(job))
        return;

    if (may_repeat && job->attempts <= binding->policy.retries) {
        record(job, &job->parcels, HISTORY_RETRYING, result, error);
        rest(job);
    } else {
        record(job, &job->parcels, HISTORY_DEAD_LETTERED, result, error);
        bury_all(job, &job->parcels, error, result);
        free_job(job);
    }
}

static void conclude(struct job *job, struct list *parcels, const struct call_result *result)
{
    const struct binding *binding = job->lane->binding;
    bool has_reply = binding->policy.reply_topic && result->response.body.length;
    if (has_reply && result->truncated) {
        AUTO_FREE char *error = xasprintf("the function succeeded, but its reply is over %s",
                                          size_format(LARGEST_REPLY).text);
        record(job, parcels, HISTORY_DEAD_LETTERED, result, error);
        bury_all(job, parcels, error, result);
        return;
    }

    record(job, parcels, HISTORY_SUCCEEDED, result, NULL);
    AUTO_JSON json_t *outcome = NULL;
    if (has_reply || binding->function)
        outcome = envelope_outcome(job->target, job->attempts, NULL, result);
    if (!has_reply) {
        errand_settle(parcels, outcome);
        return;
    }
    struct event reply = {0};
    struct addressee from = addressee_of(job, job->attempts);
    envelope_pack_reply(&FIRST_PARCEL(parcels)->message.event, &from, &result->response, &reply);
    errand_reply(parcels, &reply, outcome);
}

static void succeed(struct job *job, const struct call_result *result)
{
    AUTO_JSON json_t *failed = NULL;
    struct error err;
    if (job->is_batch && envelope_read_failures(&job->parcels, result, &failed, &err) < 0) {
        fail(job, result, err.message);
        return;
    }

    struct list succeeded = {0};
    FOR_EACH_PARCEL(parcel, &job->parcels)
        if (!json_object_get(failed, parcel->message.event.id))
            list_append(&succeeded, &parcel->place);
    if (succeeded.length)
        conclude(job, &succeeded, result);

    if (job->parcels.length)
        fail(job, result, "the function listed the event as failed");
    else
        free_job(job);
}

static bool counts_as_success(const struct delivery_policy *policy, int status)
{
    size_t i;
    json_t *accepted;
    json_array_foreach(policy->success_statuses, i, accepted)
        if (json_integer_value(accepted) == status)
            return true;
    return !policy->success_statuses;
}

static void fail_by_status(struct job *job, const struct call_result *result)
{
    AUTO_FREE char *error =
        xasprintf("the function answered %d, which is not in successStatuses", result->status);
    fail(job, result, error);
}

static bool costs_no_attempt(struct job *job, enum call_verdict verdict)
{
    switch (verdict) {
    case CALL_TURNED_AWAY:
        return true;
    case CALL_NOT_FOUND:
        return job->lane->wanted; /* A trigger may be made before its function. */
    case CALL_IN_DOUBT:
        return !FIRST_PARCEL(&job->parcels)->claimed && ++job->doubts <= MOST_FREE_DOUBTS;
    default:
        return false;
    }
}

static void on_result(const struct call_result *result, void *arg)
{
    struct job *job = arg;
    struct lane *lane = job->lane;
    bool has_succeeded = result->verdict == CALL_SUCCEEDED &&
                         counts_as_success(&lane->binding->policy, result->status);
    spans_end_attempt(take_ptr(&job->span), result, has_succeeded);
    vacate(job);
    lane_poke(lane);

    if (costs_no_attempt(job, result->verdict)) {
        lane_set_obstacle(lane, result->error.message);
        if (drop_recalled(job))
            list_append(&lane->due, &job->node);
        return;
    }

    lane_set_obstacle(lane, NULL);
    job->attempts++;
    if (result->verdict != CALL_SUCCEEDED)
        fail(job, result, result->error.message);
    else if (has_succeeded)
        succeed(job, result);
    else
        fail_by_status(job, result);
}

static size_t reply_wanted(const struct job *job)
{
    const struct binding *binding = job->lane->binding;
    if (binding->policy.reply_topic || job->is_batch)
        return LARGEST_REPLY;
    return binding->function || binding->policy.success_statuses ? CALL_KEPT_OF_A_FAILURE : 0;
}

static void address(const struct event *event, const json_t *request, const struct addressee *to,
                    struct buffer *head)
{
    if (!request) {
        envelope_address(event, to, head);
        return;
    }
    struct event tailored = tailor_request(event, request);
    envelope_address(&tailored, to, head);
    buffer_release(&tailored.headers);
}

static void call(struct job *job)
{
    const struct event *event = &FIRST_PARCEL(&job->parcels)->message.event;
    replace_string(&job->target, lane_target(job->lane, event->id));
    job->started_at = clock_now_ms();

    AUTO_EVENT struct event batch = {0};
    if (job->is_batch) {
        envelope_pack_batch(&job->parcels, &batch);
        event = &batch;
    }
    AUTO_BUFFER struct buffer head = {0};
    struct addressee to = addressee_of(job, job->attempts + 1);
    address(event, job->lane->binding->policy.request, &to, &head);
    job->span = spans_begin_attempt(&job->parcels, job->is_batch, &to, &head);
    struct call_request request = {buffer_slice(&head), buffer_slice(&event->body),
                                   reply_wanted(job)};
    call_start(job->lane->binding->hub->dialer, &request, on_result, job);
}

static void proceed(struct job *job)
{
    if (job->parcels.length && !job->lane->hands_over) {
        call(job);
        return;
    }
    FOR_EACH_PARCEL(parcel, &job->parcels)
        errand_hand_over(parcel);
    vacate(job);
    lane_poke(job->lane);
    free_job(job);
}

void job_claimed(struct parcel *parcel, bool granted)
{
    struct job *job = take_ptr(&parcel->job);
    parcel->claimed = granted;
    if (!granted)
        lane_remove(parcel);
    if (--job->unanswered_claims == 0)
        proceed(job);
}

void job_start(struct lane *lane, struct list *parcels)
{
    const struct delivery_policy *policy = &lane->binding->policy;
    struct job *job = xcalloc(1, sizeof *job);
    job->lane = lane;
    job->is_batch = policy->batch_size > 0;
    FOR_EACH_PARCEL(parcel, parcels) {
        list_append(&job->parcels, &parcel->place);
        if (!job->is_batch)
            spans_receive(parcel);
    }
    occupy(job);

    bool is_recognizable = lane->hands_over && FIRST_PARCEL(&job->parcels)->message.fingerprint;
    if (!policy->at_most_once || is_recognizable) {
        proceed(job);
        return;
    }
    job->unanswered_claims = job->parcels.length;
    FOR_EACH_PARCEL(parcel, &job->parcels) {
        parcel->job = job;
        parcel->origin->claim(parcel);
    }
}

void job_repeat_first(struct lane *lane)
{
    struct job *job = LIST_FIRST(&lane->due, struct job, node);
    list_remove(&job->node);
    occupy(job);
    call(job);
}
