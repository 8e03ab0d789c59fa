/* bundle_files.h: the folder of bundles, each named by its digest. A bundle is on disk, under its
 * name, before any of these reports it. They block, and are safe on any thread. */
#pragma once

#include "base/digest.h"
#include "base/json.h"
#include "base/map.h"
#include "bundle/bundle.h"
#include "model/settings.h"

/* Makes the folder, and clears what a crash left unfinished. Where another controller may be
 * writing, that is only what has long been untouched. */
int bundle_files_prepare(bool is_shared, struct error *err);

/* A nameless file, on the same disk, for an upload. */
int bundle_files_open_scratch(int *ret_fd, struct error *err);

/* The same with a name, for what needs one. The caller removes the file and frees *ret_path. */
int bundle_files_name_scratch(int *ret_fd, char **ret_path, struct error *err);

/* The size of the largest tar whose files are within the settings. Does not block. */
int64_t bundle_files_largest_archive(const struct settings *settings);

/* Keeps what fill writes as it is. The caller has seen that it is the bundle with that digest. */
int bundle_files_put(const struct digest *digest, int (*fill)(int fd, struct error *err, void *arg),
                     void *arg, struct error *err);

/* Keeps the bundle of an open zip or tar. */
int bundle_files_add(int archive, const struct bundle_limits *limits, struct digest *ret_digest,
                     int64_t *ret_size, struct error *err);

/* -ENOENT if there is no such bundle. */
int bundle_files_open(const char *digest, int *ret_fd, int64_t *ret_size, struct error *err);

/* Marks a bundle, if it exists, as one that is about to be used. So does keeping it. */
void bundle_files_touch(const char *digest);

/* touched_ms is since 1970. */
typedef bool bundle_verdict_fn(const char *digest, int64_t touched_ms, void *arg);

struct bundle_sweep {
    int64_t count, bytes;
};

/* Of the bundles that are not in the set named, removes those that is_garbage says are. */
struct bundle_sweep bundle_files_sweep(const struct map *named, bundle_verdict_fn *is_garbage,
                                       void *arg);

/* Makes the bundle of one file, or checks that a bundle exists, and says how it must be built. */
struct bundle_job {
    char *subject; /* the file's name; or, without text, the digest to look for */
    char *text;
    bool keep;     /* else only the digest is wanted */
    json_t *build; /* a Runtime's spec.build, shared with nothing; or NULL */

    int result; /* -EINVAL if the subject is at fault */
    struct digest digest;
    json_t *steps; /* the names of those in build that apply */
    struct error error;
};

void bundle_job_run(void *arg); /* takes the job */
void bundle_job_release(struct bundle_job *job);
