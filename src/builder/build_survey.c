/* Finds out which of a build's steps the cache makes needless. */
#include <inttypes.h>

#include "builder/build_state.h"
#include "builder/transcript.h"

enum {
    /* Asking a version manager takes longer than all the rest of a look-up. */
    LOOKUP_TOOLCHAIN_AGE_MS = 5 * 60 * 1000,
    RUN_TOOLCHAIN_AGE_MS = 2000,
};

/* The cache only names a layer, and the controller may have lost it. */
static void check_bundle(struct build *build, const struct digest *layer, client_done_fn *next)
{
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/bundles/%s", build->job.revision.namespace, layer->text);
    sequence_call(build->sequence, &(struct client_request){.method = "HEAD", .path = path}, next);
}

/* Libraries */

static void act_on_survey(struct build *build);

/* A build looks at its libraries in its survey, and again when its turn to install them comes. */
static void on_libraries_known(struct build *build)
{
    if (build->job.libraries.turn.queue)
        build_run_steps(build);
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
    if (!job_needs_libraries(&build->job)) {
        build_run_steps(build);
        return;
    }
    libraries_await_turn(&build->job, on_turn);
    if (queue_is_waiting(&build->job.libraries.turn))
        transcript_note(build->transcript, "waiting for another build to install the libraries");
}

/* The source and its dependencies */

static int inherit(void *arg, struct error *err)
{
    (void)err;
    job_inherit(&((struct build *)arg)->job);
    return 0;
}

static void act_on_survey(struct build *build)
{
    const struct job *job = &build->job;
    if (job->is_cached)
        transcript_note(build->transcript, "the dependencies are cached");

    if (!job_needs_libraries(job) && !job_needs_own_steps(job))
        build_conclude(build);
    else if (build_is_only_looking(build))
        build_wait_in(build, &build->site->runs);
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
        build_is_only_looking(build) ? LOOKUP_TOOLCHAIN_AGE_MS : RUN_TOOLCHAIN_AGE_MS;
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

void build_survey(struct build *build)
{
    struct job *job = &build->job;
    if (job->has_dependencies || job->has_compile)
        sequence_fetch(build->sequence, job->revision.namespace, job->revision.digest, &job->source,
                       on_source);
    else
        start_survey(build);
}
