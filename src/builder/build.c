/*   lookups queue ─► survey ─ all that is needed is cached ─► report
 *                      │
 *   runs queue ◄───────┘
 *     └─► survey ─► libraries* ─► secrets ─► dependencies* ─► compile ─► report
 *
 * (*) Unless cached. A report first stores the log. The functions below are in the opposite order,
 * each before the one that leads to it. */
#include "builder/build.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "builder/job.h"
#include "builder/sequence.h"
#include "builder/transcript.h"

enum {
    MOST_ATTEMPTS = 3,
    REPORT_RETRY_MS = 2000,
    /* Asking a version manager takes longer than all the rest of a look-up. */
    LOOKUP_TOOLCHAIN_AGE_MS = 5 * 60 * 1000,
    RUN_TOOLCHAIN_AGE_MS = 2000,
};

static const char *const step_names[] = {
    [STEP_LIBRARIES] = "libraries",
    [STEP_DEPENDENCIES] = "dependencies",
    [STEP_COMPILE] = "compile",
};

struct build {
    struct site *site;
    struct job job;
    enum { WORKING, CLOSING_LOG, REPORTING, FINISHED } stage;
    bool is_interrupted, is_released;

    struct ticket ticket;
    struct sequence *sequence;
    struct timer *timer; /* the deadline, and later the wait before another report */
    struct transcript *transcript;
    int64_t attempt, started_at, toolchain_age_ms;
    size_t secrets_fetched;

    struct step *step; /* NULL unless one runs */
    struct step_order order;
    struct client_call *notice; /* of a hindrance, on its way into the status */
    json_t *inputs;
    struct digest output;
    char *last_words; /* of a step that failed */
    char *failure;
};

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
    if (!build->failure) {
        json_object_set_new(status, "libraries", libraries_describe(&build->job.libraries));
        json_object_set_new(status, "dependencies", job_describe_layer(&build->job));
        json_object_set_new(status, "cache", job_describe_cache(&build->job));
        if (*build->output.text)
            json_object_set_new(status, "digest", json_string(build->output.text));
    }
    write_status(build, status, on_reported);
}

static void conclude(struct build *build)
{
    build->stage = CLOSING_LOG;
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
    conclude(build);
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

/* Steps */

static void start_step(struct build *build, enum step_kind kind);
static void on_libraries_ready(void *arg);

static void compile_if_needed(void *arg)
{
    struct build *build = arg;
    if (build->job.has_compile)
        start_step(build, STEP_COMPILE);
    else
        conclude(build);
}

static int remember_layer(void *arg, struct error *err)
{
    const struct build *build = arg;
    if (job_remember_layer(&build->job, build->inputs, err) < 0)
        log_warning("a build's dependencies were not cached: %s", err->message);
    return 0;
}

static int remember_libraries(void *arg, struct error *err)
{
    const struct build *build = arg;
    if (libraries_remember(&build->job.libraries, err) < 0)
        log_warning("a style's libraries were not cached: %s", err->message);
    return 0;
}

static void fail_step(struct build *build, const char *reason)
{
    if (build->is_interrupted)
        sequence_fail(build->sequence, "%s", reason);
    else if (build->order.kind == STEP_LIBRARIES)
        sequence_fail(build->sequence, "the libraries of the style %s were not installed: %s",
                      build->job.revision.style, reason);
    else
        sequence_fail(build->sequence, "the %s step failed: %s", step_names[build->order.kind],
                      reason);
}

static void on_step_done(const struct step_result *result, void *arg)
{
    struct build *build = arg;
    build->step = NULL;
    json_decref(take_ptr(&build->order.variables));
    AUTO_FREE char *last_words = transcript_end_step(build->transcript);

    if (result->failure) {
        build->last_words = take_ptr(&last_words);
        fail_step(build, result->failure);
    } else if (build->order.kind == STEP_LIBRARIES) {
        build->job.libraries.layer = result->output;
        sequence_work(build->sequence, remember_libraries, on_libraries_ready);
    } else if (build->order.kind == STEP_DEPENDENCIES) {
        build->job.layer = result->output;
        build->inputs = json_deep_copy(result->inputs);
        sequence_work(build->sequence, remember_layer, compile_if_needed);
    } else {
        build->output = result->output;
        conclude(build);
    }
}

static void on_step_output(struct slice bytes, void *arg)
{
    transcript_write(((struct build *)arg)->transcript, bytes);
}

static void on_noticed(const struct client_reply *reply, void *arg)
{
    (void)reply; /* The log has it too. */
    ((struct build *)arg)->notice = NULL;
}

static void on_step_hindered(const char *cause, void *arg)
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

static void start_step(struct build *build, enum step_kind kind)
{
    static const struct step_events events = {on_step_output, on_step_hindered, on_step_done};
    const struct site *site = build->site;
    if (kind == STEP_LIBRARIES) {
        transcript_note(build->transcript,
                        "installing the libraries of the style %s, once for all its functions",
                        build->job.revision.style);
        build->order = libraries_order(&build->job);
    } else {
        transcript_note(build->transcript,
                        kind == STEP_COMPILE ? "compiling" : "installing dependencies");
        build->order = job_order(&build->job, kind);
    }
    build->step = site->driver->start(site->runner, &build->order, &events, build);
}

static void start_own_steps(struct build *build)
{
    if (build->job.has_dependencies && !build->job.is_cached)
        start_step(build, STEP_DEPENDENCIES);
    else
        compile_if_needed(build);
}

/* Secrets */

static const char *next_secret(const struct build *build)
{
    const json_t *names = json_at(build->job.object, "spec.build.secrets");
    return json_string_value(json_array_get(names, build->secrets_fetched));
}

static void fetch_secrets(struct build *build);

static void on_secret(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    const char *name = next_secret(build);
    if (reply->result == -ENOENT) {
        sequence_fail(build->sequence,
                      "the secret \"%s\" does not exist; make it with `kaon secret set %s "
                      "KEY=VALUE`",
                      name, name);
    } else if (reply->result < 0) {
        sequence_fail(build->sequence, "the secret \"%s\" cannot be read: %s", name,
                      reply->error.message);
    } else {
        job_add_secret(&build->job, name, reply->json);
        build->secrets_fetched++;
        fetch_secrets(build);
    }
}

static void fetch_secrets(struct build *build)
{
    const char *name = next_secret(build);
    if (!name) {
        start_own_steps(build);
        return;
    }
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/secrets/%s/data", build->job.revision.namespace, name);
    sequence_call(build->sequence, &(struct client_request){.path = path}, on_secret);
}

/* Libraries. They come first, while the build holds none of the function's secrets. */

static bool needs_own_steps(const struct job *job)
{
    return (job->has_dependencies && !job->is_cached) || job->has_compile;
}

static bool needs_libraries(const struct job *job)
{
    return job->has_libraries && !job->libraries.is_cached;
}

/* The cache only names a layer, and the controller may have lost it. */
static void check_bundle(struct build *build, const struct digest *layer, client_done_fn *next)
{
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/bundles/%s", build->job.revision.namespace, layer->text);
    sequence_call(build->sequence, &(struct client_request){.method = "HEAD", .path = path}, next);
}

static void on_libraries_ready(void *arg)
{
    struct build *build = arg;
    libraries_end_turn(&build->job);
    if (needs_own_steps(&build->job))
        fetch_secrets(build);
    else
        conclude(build);
}

static void install_libraries_if_needed(struct build *build)
{
    if (needs_libraries(&build->job))
        start_step(build, STEP_LIBRARIES);
    else
        on_libraries_ready(build);
}

static void act_on_survey(struct build *build);

/* A build looks at its libraries in its survey, and again when its turn to install them comes. */
static void on_libraries_known(struct build *build)
{
    if (build->job.libraries.turn.queue)
        install_libraries_if_needed(build);
    else
        act_on_survey(build);
}

static void on_libraries_checked(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    build->job.libraries.is_cached = reply->result == 0;
    on_libraries_known(build);
}

static void check_libraries(void *arg)
{
    struct build *build = arg;
    const struct libraries *libraries = &build->job.libraries;
    if (libraries->is_cached && *libraries->layer.text)
        check_bundle(build, &libraries->layer, on_libraries_checked);
    else
        on_libraries_known(build);
}

static int survey_libraries(void *arg, struct error *err)
{
    return libraries_survey(&((struct build *)arg)->job, LOOKUP_TOOLCHAIN_AGE_MS, err);
}

static void on_turn(struct ticket *turn)
{
    struct build *build = CONTAINER_OF(turn, struct build, job.libraries.turn);
    sequence_work(build->sequence, survey_libraries, check_libraries);
}

static void provide_libraries(void *arg)
{
    struct build *build = arg;
    if (!needs_libraries(&build->job)) {
        on_libraries_ready(build);
        return;
    }
    libraries_await_turn(&build->job, on_turn);
    if (queue_is_waiting(&build->job.libraries.turn))
        transcript_note(build->transcript, "waiting for another build to install the libraries");
}

/* Surveying */

static int inherit(void *arg, struct error *err)
{
    (void)err;
    job_inherit(&((struct build *)arg)->job);
    return 0;
}

static bool is_only_looking(const struct build *build)
{
    return build->ticket.queue == &build->site->lookups;
}

static void wait_in(struct build *build, struct queue *queue)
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

static void act_on_survey(struct build *build)
{
    const struct job *job = &build->job;
    if (job->is_cached)
        transcript_note(build->transcript, "the dependencies are cached");

    if (!needs_libraries(job) && !needs_own_steps(job))
        conclude(build);
    else if (is_only_looking(build))
        wait_in(build, &build->site->runs);
    else
        sequence_work(build->sequence, inherit, provide_libraries);
}

static void on_layer_checked(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    build->job.is_cached = reply->result == 0;
    check_libraries(build);
}

static void check_layer(void *arg)
{
    struct build *build = arg;
    const struct job *job = &build->job;
    if (job->is_cached && *job->layer.text)
        check_bundle(build, &job->layer, on_layer_checked);
    else
        check_libraries(build);
}

static int survey(void *arg, struct error *err)
{
    struct build *build = arg;
    return job_survey(&build->job, build->toolchain_age_ms, err);
}

static void start_survey(struct build *build)
{
    build->toolchain_age_ms =
        is_only_looking(build) ? LOOKUP_TOOLCHAIN_AGE_MS : RUN_TOOLCHAIN_AGE_MS;
    sequence_work(build->sequence, survey, check_layer);
}

static void on_serving_revision(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    job_recall(&build->job, reply->json);
    start_survey(build);
}

static void on_function(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    const struct revision *revision = &build->job.revision;
    int64_t serving = json_int_at(reply->json, "status.readyRevision", 0);
    if (!serving) {
        job_recall(&build->job, NULL);
        start_survey(build);
        return;
    }
    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/revisions/%s@%" PRId64, revision->namespace,
                                     revision->function, serving);
    sequence_call(build->sequence, &(struct client_request){.path = path}, on_serving_revision);
}

static void on_source(void *arg)
{
    struct build *build = arg;
    const struct job *job = &build->job;
    if (!build->site->role->in_cluster || !job->has_dependencies || job->spare_records) {
        start_survey(build);
        return;
    }
    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/functions/%s", job->revision.namespace,
                                     job->revision.function);
    sequence_call(build->sequence, &(struct client_request){.path = path}, on_function);
}

static void fetch_source(struct build *build)
{
    struct job *job = &build->job;
    if (job->has_dependencies || job->has_compile)
        sequence_fetch(build->sequence, job->revision.namespace, job->revision.digest, &job->source,
                       on_source);
    else
        start_survey(build);
}

/* Starting */

static void on_running(const struct client_reply *reply, void *arg)
{
    struct build *build = arg;
    if (reply->result < 0)
        sequence_fail(build->sequence, "the build was not started: %s", reply->error.message);
    else
        fetch_source(build);
}

static void on_admitted(struct ticket *ticket)
{
    struct build *build = CONTAINER_OF(ticket, struct build, ticket);
    build->started_at = clock_wall_ms();
    timer_start(build->timer, build->job.timeout_ms);
    if (is_only_looking(build)) {
        fetch_source(build);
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
        wait_in(build, may_look_up ? &build->site->lookups : &build->site->runs);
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
