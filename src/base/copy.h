/* copy.h: copies a file, or a folder with all that it holds. Blocks. */
#pragma once

#include "base/error.h"

enum copy_links { COPY_FOLLOWING_LINKS, COPY_KEEPING_LINKS };

/* No file may be at to yet. Anyone can read the copy, and run what its owner could. */
int copy_tree(const char *from, const char *to, enum copy_links links, struct error *err);
