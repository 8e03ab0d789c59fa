/* job.h: what one build is to do, and with what. It gathers facts; a build decides when. */
#pragma once

#include "builder/libraries.h"
#include "builder/site.h"
#include "model/revision.h"

#define JOB_DEFAULT_MEMORY (2 * GIB)

struct job {
    struct site *site;
    json_t *object;
    struct revision revision;
    json_t *runtime; /* as this revision sees it; NULL if there is none of that name */
    bool has_libraries, has_dependencies, has_compile; /* steps */
    int64_t timeout_ms;

    int source; /* the bundle, once fetched */

    json_t *spare_records; /* from job_recall, or NULL */

    /* From job_survey. */
    json_t *toolchain;
    struct digest key;
    bool is_cached;
    struct digest layer; /* empty if there is none */
    json_t *records;     /* that lead to it */

    struct libraries libraries;

    json_t *secret_variables, *secret_files;
    struct inheritance inheritance;
    struct secrecy secrecy;
};

/* Takes a reference to the Revision, and copies the Runtime. */
struct job job_make(struct site *site, json_t *revision, json_t *runtime);
void job_release(struct job *job);

/* Fails if the runtime has gone, or lacks a step that it had when the revision was made. */
int job_check(const struct job *job, struct error *err);

/* A builder's pod loses its folder when it is replaced, so there each revision keeps the cache's
 * records of its layer. Takes them from an earlier one, which may be NULL. */
void job_recall(struct job *job, const json_t *revision);

/* Finds the toolchain that the source needs, and looks for its dependencies and its style's
 * libraries in the cache. Blocks. */
int job_survey(struct job *job, int64_t max_toolchain_age_ms, struct error *err);

/* Whether those steps are still to run, as the survey found. */
bool job_needs_own_steps(const struct job *job);
bool job_needs_libraries(const struct job *job);

/* data is the reply to a request for a secret's data. */
void job_add_secret(struct job *job, const char *name, const json_t *data);

/* Takes in the machine's settings. Blocks. */
void job_inherit(struct job *job);

/* The caller releases its variables. */
struct step_order job_order(const struct job *job, enum step_kind kind);

/* Adds those that every step has. */
void job_add_own_variables(json_t *variables, int64_t memory);

/* For a step on behalf of a function with that network, which may be NULL. */
const char *job_choose_network(const struct job *job, const char *wish);

/* Tells the cache that the dependencies step has made job->layer. Blocks. */
int job_remember_layer(const struct job *job, const json_t *inputs, struct error *err);

/* The value of status.build.dependencies, or NULL. */
json_t *job_describe_layer(const struct job *job);

/* The value of status.build.cache, for a later job_recall; or NULL. */
json_t *job_describe_cache(const struct job *job);
