#include "builder/libraries.h"

#include <sys/mman.h>

#include "builder/job.h"
#include "builder/layers.h"
#include "bundle/bundle.h"

static const json_t *definition_of(const struct job *job)
{
    return json_at(job->runtime, "spec.build.libraries");
}

static int make_source(struct libraries *libraries, struct error *err)
{
    AUTO_CLOSE int source = memfd_create("bundle", MFD_CLOEXEC);
    if (source < 0)
        return error_set(err, -errno, "make a memory file");
    int r = bundle_pack_text(".empty", SLICE(""), source, err);
    if (r == 0)
        r = digest_file(source, &libraries->source_digest, err);
    if (r == 0)
        libraries->source = take_fd(&source);
    return r;
}

static int find_toolchain(struct job *job, int64_t max_age_ms, struct error *err)
{
    AUTO_JSON json_t *tools = json_array();
    size_t i;
    json_t *tool;
    json_array_foreach(json_at(job->runtime, "spec.build.tools"), i, tool)
        if (json_array_size(json_at(tool, "when")) == 0)
            json_array_append(tools, tool);

    const struct site *site = job->site;
    json_decref(take_ptr(&job->libraries.toolchain));
    return site->driver->find_toolchain(site->runner, job->runtime, tools, max_age_ms,
                                        &job->libraries.toolchain, err);
}

/* The owner is part of it, since any namespace may define a Runtime of the same name. */
static struct digest make_key(const struct job *job)
{
    const json_t *spec = json_at(job->runtime, "spec");
    AUTO_JSON json_t *facts =
        json_pack("[s s s O O O? O? O? O?]", job->libraries.owner, job->revision.runtime,
                  job->revision.style, json_at(job->libraries.toolchain, "fingerprint"),
                  definition_of(job), json_at(spec, "run"), json_at(spec, "pod"),
                  json_at(spec, "build.inherit"), json_at(job->object, "spec.build.cacheKey"));
    AUTO_FREE char *text = json_dumps(facts, JSON_SORT_KEYS);
    return digest_of(slice_of(text));
}

int libraries_survey(struct job *job, int64_t max_toolchain_age_ms, struct error *err)
{
    struct libraries *libraries = &job->libraries;
    int r = libraries->source < 0 ? make_source(libraries, err) : 0;
    if (r == 0)
        r = find_toolchain(job, max_toolchain_age_ms, err);
    if (r < 0)
        return r;

    /* No namespace has a slash in its name. */
    free(libraries->owner);
    libraries->owner =
        xasprintf("%s/libraries", json_text_at(job->runtime, "metadata.namespace", ""));
    libraries->key = make_key(job);
    AUTO_JSON json_t *records = json_object();
    libraries->is_cached =
        layers_find(libraries->source, &libraries->key, NULL, records, &libraries->layer);
    return 0;
}

void libraries_await_turn(struct job *job, void (*on_turn)(struct ticket *turn))
{
    struct libraries *libraries = &job->libraries;
    struct slice key = slice_of(libraries->key.text);
    struct queue *turns = map_get(&job->site->library_turns, key);
    if (!turns) {
        turns = xmalloc(sizeof *turns);
        *turns = (struct queue){.slots = 1};
        map_put(&job->site->library_turns, key, turns);
    }
    /* It cannot be full: all that wait in it are among the builds that run. */
    libraries->turn = (struct ticket){job->revision.namespace, on_turn};
    queue_join(turns, &libraries->turn);
}

void libraries_end_turn(struct job *job)
{
    struct queue *turns = job->libraries.turn.queue;
    queue_leave(&job->libraries.turn);
    if (!turns || turns->admitted.first)
        return;
    MAP_FOR_EACH(entry, &job->site->library_turns)
        if (entry->value == turns)
            map_remove(&job->site->library_turns, slice_of(entry->key));
    free(turns);
}

struct step_order libraries_order(const struct job *job)
{
    const struct libraries *libraries = &job->libraries;
    json_t *variables = json_copy(job->inheritance.variables);
    job_add_own_variables(variables, JOB_DEFAULT_MEMORY);
    json_object_set_new(variables, "KAON_STYLE", json_string(job->revision.style));
    return (struct step_order){
        .kind = STEP_LIBRARIES,
        .namespace = job->revision.namespace,
        .function = job->revision.function,
        .owner = libraries->owner,
        .runtime = job->runtime,
        .toolchain = libraries->toolchain,
        .command = json_at(definition_of(job), "command"),
        .source_digest = libraries->source_digest.text,
        .source = libraries->source,
        .folder = job->revision.style,
        .inheritance = &job->inheritance,
        .variables = variables,
        .secret_files = job->secret_files, /* none has been fetched yet */
        .secrecy = &job->secrecy,
        .network = job_choose_network(job, NULL),
        .memory = JOB_DEFAULT_MEMORY,
        .timeout_ms = job->timeout_ms,
    };
}

int libraries_remember(const struct libraries *libraries, struct error *err)
{
    AUTO_JSON json_t *records = json_object();
    return layers_remember(libraries->source, &libraries->key, NULL, &libraries->layer, records,
                           err);
}

json_t *libraries_describe(const struct libraries *libraries)
{
    if (!*libraries->layer.text)
        return NULL;
    return json_pack("{ss sb}", "digest", libraries->layer.text, "cached", libraries->is_cached);
}

void libraries_release(struct libraries *libraries)
{
    close_fd(&libraries->source);
    json_decref(take_ptr(&libraries->toolchain));
    free(take_ptr(&libraries->owner));
}
