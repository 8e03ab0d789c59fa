/* revision.h: a stored Revision, read into plain values with every default filled in. */
#pragma once

#include "base/json.h"
#include "model/image.h"

#define REVISION_DEFAULT_STYLE "event"

enum build_phase {
    BUILD_NOT_NEEDED,
    BUILD_QUEUED,
    BUILD_RUNNING,
    BUILD_SUCCEEDED,
    BUILD_FAILED,
    BUILD_CANCELLED,
};

/* As status.build.phase has them, from BUILD_QUEUED on. Ends with NULL. */
extern const char *const build_phase_names[];

enum build_phase revision_build_phase(const json_t *object);

static inline bool build_is_under_way(enum build_phase phase)
{
    return phase == BUILD_QUEUED || phase == BUILD_RUNNING;
}

static inline bool build_has_failed(enum build_phase phase)
{
    return phase == BUILD_FAILED || phase == BUILD_CANCELLED;
}

/* Borrows from the object. */
struct revision {
    const json_t *object;
    const char *namespace, *function, *function_uid;
    int64_t number;
    const char *runtime, *handler, *style;
    const char *digest;               /* of what runs: the build's output, or else the source */
    const char *layer, *layer_folder; /* its dependencies' digest and place in the code, or NULL */
    const char *libraries; /* the digest of its style's, in a folder named after that; or NULL */
    struct image image;    /* in place of those, if it has a reference */
    const json_t *env;     /* an object of strings, or NULL */
    const json_t *secrets, *configs; /* arrays of names, or NULL */
    const json_t *signatures;        /* an array of {key, manifest, signature} */
    const char *network;             /* or NULL: see settings_network */
    int64_t timeout_ms, load_timeout_ms;
    int64_t memory, millicores, processes;
    bool fork;
};

/* The object has passed validation, so this cannot fail. */
struct revision revision_read(const json_t *object);
