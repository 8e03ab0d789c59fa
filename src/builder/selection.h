/* selection.h: picks files of a source bundle, and hashes them. Blocks. */
#pragma once

#include "base/digest.h"
#include "base/json.h"

/* Both are arrays of strings, or NULL. */
struct selection {
    const json_t *patterns; /* for fnmatch, on whole paths */
    const json_t *paths;    /* of files, or of folders with all below them */
};

/* Whether any file or link of the source matches one of the patterns. */
int selection_matches(int source, const json_t *patterns, bool *ret, struct error *err);

/* Hashes the names and contents of what is selected, and of whatever links lead to from there. */
int selection_hash(int source, const struct selection *selection, struct digester *digester,
                   struct error *err);
