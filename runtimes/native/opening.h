/* opening.h: what the name and the first bytes of a file tell about running it. */
#pragma once

#include "base/macros.h"

enum { OPENING_SIZE = 512 };

struct language {
    const char *extension, *interpreter;
    bool is_fussy; /* about a byte-order mark or CRLF */
};

struct opening {
    const struct language *language; /* by its extension, or NULL */
    bool is_compiled;
    bool has_mark, is_wide;     /* a byte-order mark, and one of UTF-16 */
    char shebang[OPENING_SIZE]; /* what follows the #!, or empty */
};

/* A file that cannot be read counts as empty. */
struct opening opening_read(const char *path);
