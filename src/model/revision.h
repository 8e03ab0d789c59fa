/* revision.h: a stored Revision, read into plain values with every default filled in. */
#pragma once

#include "base/json.h"

#define REVISION_DEFAULT_STYLE "event"

/* Borrows from the object. */
struct revision {
    const char *namespace, *function, *function_uid;
    int64_t number;
    const char *runtime, *digest, *handler, *style;
    const json_t *env;               /* an object of strings, or NULL */
    const json_t *secrets, *configs; /* arrays of names, or NULL */
    const json_t *signatures;        /* an array of {key, manifest, signature} */
    const char *network;             /* "host" or "none" */
    int64_t timeout_ms, load_timeout_ms;
    int64_t memory, millicores, processes;
    bool fork;
};

/* The object has passed validation, so this cannot fail. */
struct revision revision_read(const json_t *object);
