#include "builder/job.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/layers.h"
#include "builder/selection.h"
#include "model/name.h"
#include "model/scalar.h"
#include "model/style.h"

enum {
    LONGEST_VARIABLE = 64 * 1024, /* the kernel starts no program with one twice as long */
    LARGEST_RECORDS = 8 * 1024,   /* in a revision's status */
};

static bool has_step(const json_t *revision, const char *name)
{
    const json_t *steps = json_at(revision, "status.build.steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (text_equal(json_string_value(json_array_get(steps, i)), name))
            return true;
    return false;
}

static json_t *runtime_as_seen_by(const json_t *revision, const json_t *runtime)
{
    json_t *styled = runtime_for_style(runtime, revision_read(revision).style);
    json_t *build = runtime_build_for(styled, json_at(revision, "spec"));
    json_object_set_new(json_at(styled, "spec"), "build", build ? build : json_object());
    return styled;
}

struct job job_make(struct site *site, json_t *revision, json_t *runtime)
{
    return (struct job){
        .site = site,
        .object = json_incref(revision),
        .revision = revision_read(revision),
        .runtime = runtime ? runtime_as_seen_by(revision, runtime) : NULL,
        .has_libraries = has_step(revision, "libraries"),
        .has_dependencies = has_step(revision, "dependencies"),
        .has_compile = has_step(revision, "compile"),
        .timeout_ms =
            scalar_amount_at(revision, "spec.build.timeout", duration_parse, 15 * MINUTE_MS),
        .source = -1,
        .libraries.source = -1,
        .records = json_object(),
        .secret_variables = json_object(),
        .secret_files = json_object(),
    };
}

void job_release(struct job *job)
{
    close_fd(&job->source);
    json_decref(job->object);
    json_decref(job->runtime);
    json_decref(job->toolchain);
    json_decref(job->spare_records);
    json_decref(job->records);
    json_decref(job->secret_variables);
    json_decref(job->secret_files);
    libraries_release(&job->libraries);
    inheritance_release(&job->inheritance);
    secrecy_release(&job->secrecy);
}

static const json_t *definition_of(const struct job *job, enum step_kind kind)
{
    return json_at(job->runtime,
                   kind == STEP_COMPILE ? "spec.build.compile" : "spec.build.dependencies");
}

static const char *layer_folder(const struct job *job)
{
    return json_text_at(definition_of(job, STEP_DEPENDENCIES), "folder", NULL);
}

int job_check(const struct job *job, struct error *err)
{
    const char *name = job->revision.runtime;
    if (!job->runtime)
        return error_say(err, -ENOENT, "the runtime \"%s\" does not exist", name);
    if ((job->has_libraries && !json_at(job->runtime, "spec.build.libraries")) ||
        (job->has_dependencies && !definition_of(job, STEP_DEPENDENCIES)) ||
        (job->has_compile && !definition_of(job, STEP_COMPILE)))
        return error_say(err, -EINVAL, "the runtime \"%s\" has changed its steps; deploy again",
                         name);
    return 0;
}

static int choose_tools(const struct job *job, json_t *chosen, struct error *err)
{
    const json_t *tools = json_at(job->runtime, "spec.build.tools");
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_array_size(tools); i++) {
        json_t *tool = json_array_get(tools, i);
        bool is_needed = true;
        if (json_array_size(json_at(tool, "when")) > 0)
            r = selection_matches(job->source, json_at(tool, "when"), &is_needed, err);
        if (is_needed)
            json_array_append(chosen, tool);
    }
    return r;
}

static int find_layer(struct job *job, struct error *err)
{
    const json_t *options = json_at(job->object, "spec.build");
    AUTO_JSON json_t *circumstances =
        json_pack("{ss ss sO sO* sO* sO* sO*}", "namespace", job->revision.namespace, "runtime",
                  job->revision.runtime, "toolchain", json_at(job->toolchain, "fingerprint"), "run",
                  json_at(job->runtime, "spec.run"), "env", json_at(options, "env"), "secrets",
                  json_at(options, "secrets"), "cacheKey", json_at(options, "cacheKey"));
    int r = layers_key(job->source, definition_of(job, STEP_DEPENDENCIES), circumstances, &job->key,
                       err);
    json_object_clear(job->records);
    job->is_cached = r == 0 && layers_find(job->source, &job->key, job->spare_records, job->records,
                                           &job->layer);
    return r;
}

void job_recall(struct job *job, const json_t *revision)
{
    job->spare_records = json_object();
    json_object_update(job->spare_records, json_at(revision, "status.build.cache"));
}

int job_survey(struct job *job, int64_t max_toolchain_age_ms, struct error *err)
{
    const struct site *site = job->site;
    json_decref(take_ptr(&job->toolchain));

    int r = job->has_libraries ? libraries_survey(job, max_toolchain_age_ms, err) : 0;
    if (r < 0 || !(job->has_dependencies || job->has_compile))
        return r;

    AUTO_JSON json_t *tools = json_array();
    r = choose_tools(job, tools, err);
    if (r == 0)
        r = site->driver->find_toolchain(site->runner, job->runtime, tools, max_toolchain_age_ms,
                                         &job->toolchain, err);
    return r == 0 && job->has_dependencies ? find_layer(job, err) : r;
}

static void add_secret_value(struct job *job, const char *name, const char *key, struct slice value)
{
    AUTO_FREE char *path = xasprintf("secrets/%s/%s/%s", job->revision.namespace, name, key);
    AUTO_FREE char *encoded = base64_encode(value);
    json_object_set_new(job->secret_files, path, json_string(encoded));

    struct error ignored;
    if (name_check_variable(key, &ignored) == 0 && value.length <= LONGEST_VARIABLE &&
        text_is_utf8(value))
        json_object_set_new(job->secret_variables, key, json_text(value));

    AUTO_FREE char *origin = xasprintf("the key %s of the secret \"%s\"", key, name);
    secrecy_add_secret(&job->secrecy, origin, key, value);
}

void job_add_secret(struct job *job, const char *name, const json_t *data)
{
    const char *key;
    json_t *value;
    json_object_foreach(json_at(data, "spec.data"), key, value)
        add_secret_value(job, name, key,
                         (struct slice){json_string_value(value), json_string_length(value)});

    json_object_foreach(json_at(data, "spec.binaryData"), key, value) {
        AUTO_BUFFER struct buffer bytes = {0};
        base64_decode(slice_of(json_text_at(value, "", "")), &bytes);
        add_secret_value(job, name, key, buffer_slice(&bytes));
    }
}

void job_inherit(struct job *job)
{
    job->inheritance =
        inheritance_gather(json_at(job->runtime, "spec.build.inherit"), &job->secrecy);
}

void job_add_own_variables(json_t *variables, int64_t memory)
{
    json_object_set_new(variables, "KAON_BUILD", json_string("1"));
    json_object_set_new(variables, "KAON_BUILD_MEMORY", json_sprintf("%" PRId64, memory));
}

static json_t *gather_variables(const struct job *job, enum step_kind kind, int64_t memory)
{
    json_t *variables = json_object();
    json_object_update(variables, job->inheritance.variables);
    json_object_update(variables, json_at(job->object, "spec.build.env"));
    json_object_update(variables, job->secret_variables);

    job_add_own_variables(variables, memory);
    if (kind == STEP_COMPILE) {
        json_object_set_new(variables, "KAON_HANDLER", json_string(job->revision.handler));
        json_object_set_new(variables, "KAON_STYLE", json_string(job->revision.style));
    }
    return variables;
}

/* Even a function that runs with no network has to fetch its packages. */
const char *job_choose_network(const struct job *job, const char *wish)
{
    const struct settings *settings = &job->site->role->settings;
    bool is_private = text_equal(wish, "private") || text_equal(settings->network, "private") ||
                      !settings->allow_host_network;
    return is_private ? "private" : "host";
}

struct step_order job_order(const struct job *job, enum step_kind kind)
{
    int64_t memory =
        scalar_amount_at(job->object, "spec.build.memory", size_parse, JOB_DEFAULT_MEMORY);
    return (struct step_order){
        .kind = kind,
        .namespace = job->revision.namespace,
        .function = job->revision.function,
        .owner = job->revision.namespace,
        .runtime = job->runtime,
        .toolchain = job->toolchain,
        .command = json_at(definition_of(job, kind), "command"),
        .source_digest = job->revision.digest,
        .source = job->source,
        .folder = layer_folder(job),
        .layer = kind == STEP_COMPILE && *job->layer.text ? job->layer.text : NULL,
        .inheritance = &job->inheritance,
        .variables = gather_variables(job, kind, memory),
        .secret_files = job->secret_files,
        .secrecy = &job->secrecy,
        .network = job_choose_network(job, job->revision.network),
        .memory = memory,
        .timeout_ms = job->timeout_ms,
    };
}

int job_remember_layer(const struct job *job, const json_t *inputs, struct error *err)
{
    json_object_clear(job->records);
    return layers_remember(job->source, &job->key, inputs, &job->layer, job->records, err);
}

json_t *job_describe_cache(const struct job *job)
{
    if (!job->spare_records || json_dumpb(job->records, NULL, 0, JSON_COMPACT) > LARGEST_RECORDS)
        return NULL;
    return json_incref(job->records);
}

json_t *job_describe_layer(const struct job *job)
{
    if (!*job->layer.text)
        return NULL;
    return json_pack("{ss ss sb}", "digest", job->layer.text, "folder", layer_folder(job), "cached",
                     job->is_cached);
}

bool job_needs_own_steps(const struct job *job)
{
    return (job->has_dependencies && !job->is_cached) || job->has_compile;
}

bool job_needs_libraries(const struct job *job)
{
    return job->has_libraries && !job->libraries.is_cached;
}
