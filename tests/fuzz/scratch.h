/* scratch.h: a temporary folder that lasts as long as the process. */
#pragma once

#include "base/fs.h"
#include "fuzz.h"

static char *scratch_path;

static inline void scratch_remove(void)
{
    struct error err;
    fs_remove_tree(AT_FDCWD, scratch_path, &err);
}

/* Its path has no link in it. */
static inline const char *scratch_folder(void)
{
    if (!scratch_path) {
        AUTO_FREE char *name = xasprintf("%s/kaon-fuzz-XXXXXX", fs_temporary_folder());
        REQUIRE(mkdtemp(name));
        scratch_path = realpath(name, NULL);
        REQUIRE(scratch_path && atexit(scratch_remove) == 0);
    }
    return scratch_path;
}
