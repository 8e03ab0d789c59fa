/* A build's beginning and end: its place in the queues, its deadline and its status. */
#include "builder/build.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "base/units.h"
#include "builder/build_state.h"
#include "builder/transcript.h"

enum { MOST_ATTEMPTS = 3, REPORT_RETRY_MS = 2000 };

static char *status_path(const struct build *build)
{
    const json_t *metadata = json_at(build->job.object, "metadata");
    return xasprintf("/v1/namespaces/%s/revisions/%s/status",
                     json_text_at(metadata, "namespace", ""), json_text_at(metadata, "name", ""));
}

/* Takes status. */
static json_t *status_patch(const struct build *build, json_t *status)
{
    return json_pack("{s{sO} s{so}}", "metadata", "uid", json_at(build->job.object, "metadata.uid"),
                     "status", "build", status);
}

/* Takes status. */
static void write_status(struct build *build, json_t *status, client_done_fn *next)
{
    AUTO_FREE char *path = status_path(build);
    AUTO_JSON json_t *patch = status_patch(build, status);
    struct client_request request = {.method = "PATCH", .path = path, .json = patch};
    sequence_call(build->sequence, &request, next);
}

static void on_noticed(const struct client_reply *reply, void *arg)
{
    (void)reply; /* The log has it too. */
    ((struct build *)arg)->notice = NULL;
}

void build_on_hindered(const char *cause, void *arg)
{
    struct build *build = arg;
    if (cause)
        transcript_note(build->transcript, "waiting: %s", cause);

    AUTO_FREE char *path = status_path(build);
    AUTO_JSON json_t *patch = status_patch(
        build, json_pack("{so?}", "message", cause ? json_text(slice_of(cause)) : NULL));
    struct client_request request = {.method = "PATCH", .path = path, .json = patch};
    client_cancel(build->notice);
    build->notice = client_send(build->site->client, &request, on_noticed, build);
}

/* Ending */

static void finish(struct build *build)
{
    if (build->stage != FINISHED) {
        build->stage = FINISHED;
        build->site->unfinished--;
        client_cancel(build->notice);
        sequence_free(build->sequence);
        timer_free(build->timer);
        job_release(&build->job);
        json_decref(build->inputs);
        free(build->last_words);
        free(build->failure);
    }
    if (build->is_released)
        free(build);
}

static void on_reported(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    if (reply->result == 0 || reply->result == -ESTALE || reply->result == -ENOENT) {
        finish(build);
        return;
    }
    log_warning("the end of a build of %s was not stored: %s", build->job.revision.function,
                reply->error.message);
    if (reply->status < 500) {
        free(build->failure);
        build->failure = xasprintf("the build's result was refused: %s", reply->error.message);
    }
    timer_start(build->timer, REPORT_RETRY_MS);
}

static void report(void *arg)
{
    struct build *build = arg;
    if (build->is_released) {
        finish(build);
        return;
    }
    build->stage = REPORTING;
    json_t *status =
        json_pack("{ss so? sI ss ss}", "phase", build->failure ? "Failed" : "Succeeded", "message",
                  build->failure ? json_text(slice_of(build->failure)) : NULL, "attempt",
                  (json_int_t)build->attempt, "startedAt", timestamp_of(build->started_at).text,
                  "finishedAt", timestamp_of(clock_wall_ms()).text);
    /* A layer that outlives a failed compile is named too, so that it goes with its revision. */
    if (!build->failure || build->order.kind == STEP_COMPILE)
        json_object_set_new(status, "dependencies", job_describe_layer(&build->job));
    if (!build->failure) {
        json_object_set_new(status, "libraries", libraries_describe(&build->job.libraries));
        json_object_set_new(status, "cache", job_describe_cache(&build->job));
        if (*build->output.text)
            json_object_set_new(status, "digest", json_string(build->output.text));
    }
    write_status(build, status, on_reported);
}

void build_conclude(struct build *build)
{
    build->stage = CLOSING_LOG;
    enum build_result result = build->failure ? RESULT_FAILED : RESULT_SUCCEEDED;
    figures_count_build(&build->site->figures, build->is_released ? RESULT_CANCELLED : result,
                        clock_wall_ms() - build->started_at);
    timer_stop(build->timer);
    libraries_end_turn(&build->job);
    queue_leave(&build->ticket);
    transcript_close(take_ptr(&build->transcript), report, build);
}

static void on_failure(const struct error *err, void *arg)
{
    struct build *build = arg;
    AUTO_BUFFER struct buffer message = {0};
    secrecy_mask(&build->job.secrecy, slice_of(err->message), &message);
    transcript_note(build->transcript, "%s", buffer_string(&message));
    if (build->last_words && *build->last_words)
        buffer_printf(&message, "\n%s", build->last_words);
    build->failure = buffer_take(&message);
    build_conclude(build);
}

static void interrupt(struct build *build, const char *reason)
{
    build->is_interrupted = true;
    /* A build that is failing must not be admitted meanwhile. */
    if (queue_is_waiting(&build->ticket))
        queue_leave(&build->ticket);
    if (queue_is_waiting(&build->job.libraries.turn))
        libraries_end_turn(&build->job);
    if (build->step)
        build->site->driver->stop(build->step, reason);
    else
        sequence_fail(build->sequence, "%s", reason);
}

static void on_timer(void *arg)
{
    struct build *build = arg;
    if (build->stage == REPORTING) {
        report(build);
        return;
    }
    AUTO_FREE char *reason = xasprintf("the build did not finish within its timeout of %s",
                                       duration_format(build->job.timeout_ms).text);
    interrupt(build, reason);
}

/* Starting */

bool build_is_only_looking(const struct build *build)
{
    return build->ticket.queue == &build->site->lookups;
}

void build_wait_in(struct build *build, struct queue *queue)
{
    timer_stop(build->timer);
    close_fd(&build->job.source);
    queue_leave(&build->ticket);
    if (!queue_join(queue, &build->ticket))
        sequence_fail(build->sequence, "%d builds of this namespace are waiting; try again later",
                      QUEUE_MOST_PER_NAMESPACE);
    else if (queue_is_waiting(&build->ticket) && queue == &build->site->runs)
        transcript_note(build->transcript,
                        "waiting for another build to end (maxBuilds is %" PRId64 ")",
                        queue->slots);
}

static void on_running(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    if (reply->result < 0)
        sequence_fail(build->sequence, "the build was not started: %s", reply->error.message);
    else
        build_survey(build);
}

static void on_admitted(struct ticket *ticket)
{
    struct build *build = CONTAINER_OF(ticket, struct build, ticket);
    build->started_at = clock_wall_ms();
    timer_start(build->timer, build->job.timeout_ms);
    if (build_is_only_looking(build)) {
        build_survey(build);
        return;
    }
    /* The attempt is on record before it is made, in case it is what kills the builder. */
    json_t *status =
        json_pack("{ss sn sI ss}", "phase", "Running", "message", "attempt",
                  (json_int_t)build->attempt, "startedAt", timestamp_of(build->started_at).text);
    write_status(build, status, on_running);
}

static void begin(struct build *build)
{
    const struct job *job = &build->job;
    int64_t earlier_attempts = json_int_at(job->object, "status.build.attempt", 0);
    build->attempt = MIN(earlier_attempts + 1, MOST_ATTEMPTS);

    struct error err;
    if (earlier_attempts >= MOST_ATTEMPTS) {
        sequence_fail(build->sequence,
                      "the build was interrupted %d times, by restarts of the builder",
                      MOST_ATTEMPTS);
    } else if (job_check(job, &err) < 0) {
        sequence_fail(build->sequence, "%s", err.message);
    } else {
        if (earlier_attempts > 0)
            transcript_note(build->transcript, "the builder was restarted; building again");
        /* A look-up is not on record as an attempt, so it could kill one builder after another. */
        bool may_look_up = !job->has_compile && !build->site->is_taking_over;
        build_wait_in(build, may_look_up ? &build->site->lookups : &build->site->runs);
    }
}

struct build *build_start(struct site *site, json_t *revision, json_t *runtime)
{
    struct build *build = xmalloc(sizeof *build);
    *build = (struct build){
        .site = site,
        .job = job_make(site, revision, runtime),
        .sequence = sequence_new(site->client, on_failure, build),
        .timer = timer_new(site->role->loop, on_timer, build),
        .started_at = clock_wall_ms(),
    };
    build->ticket = (struct ticket){build->job.revision.namespace, on_admitted};
    build->transcript = transcript_new(site->client, &build->job.revision, &build->job.secrecy);
    site->unfinished++;
    begin(build);
    return build;
}

void build_release(struct build *build, const char *reason)
{
    build->is_released = true;
    if (build->stage == WORKING)
        interrupt(build, reason);
    else if (build->stage != CLOSING_LOG)
        finish(build);
}
