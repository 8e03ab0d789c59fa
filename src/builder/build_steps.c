/* Runs a build's steps, one after another. */
#include "base/log.h"
#include "builder/build_state.h"
#include "builder/transcript.h"

static const char *const step_names[] = {
    [STEP_LIBRARIES] = "libraries",
    [STEP_DEPENDENCIES] = "dependencies",
    [STEP_COMPILE] = "compile",
};

static void start_step(struct build *build, enum step_kind kind);
static void on_libraries_ready(void *arg);

static void compile_if_needed(void *arg)
{
    struct build *build = arg;
    if (build->job.has_compile)
        start_step(build, STEP_COMPILE);
    else
        build_conclude(build);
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
        build_conclude(build);
    }
}

static void on_step_output(struct slice bytes, void *arg)
{
    transcript_write(((struct build *)arg)->transcript, bytes);
}

static void start_step(struct build *build, enum step_kind kind)
{
    static const struct step_events events = {on_step_output, build_on_hindered, on_step_done};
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

static void on_libraries_ready(void *arg)
{
    struct build *build = arg;
    libraries_end_turn(&build->job);
    if (job_needs_own_steps(&build->job))
        fetch_secrets(build);
    else
        build_conclude(build);
}

void build_run_steps(struct build *build)
{
    if (job_needs_libraries(&build->job))
        start_step(build, STEP_LIBRARIES);
    else
        on_libraries_ready(build);
}
