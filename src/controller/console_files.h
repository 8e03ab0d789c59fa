/* console_files.h: the console's files, which console/build.mjs writes as a table. Their bytes are
 * read-only data, and take no memory until somebody asks for them. */
#pragma once

#include "base/slice.h"

struct console_file {
    const char *name, *media_type;
    const char *digest;
    bool is_lasting; /* other contents would have another name */
    struct slice plain, gzipped;
};

/* Ends with one that has no name. It has no other in a build without the console. */
extern const struct console_file console_files[];
