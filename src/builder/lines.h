/* lines.h: cuts a command's output into masked lines, however its writes are split. */
#pragma once

#include "builder/secrecy.h"

enum { LINES_LONGEST = 8 * 1024 };

/* Set the first three members, and leave the rest zero. */
struct lines {
    const struct secrecy *secrecy;
    void (*on_line)(struct slice line, void *arg);
    void *arg;
    struct buffer pending; /* not masked yet */
    bool was_cut;          /* so that the newline which follows makes no empty line */
};

void lines_feed(struct lines *lines, struct slice bytes);

/* Passes on the unfinished line, but for an end that may be the start of a masked value. */
void lines_cut(struct lines *lines);

/* Passes on all that is left, and frees it. More may be fed afterwards. */
void lines_finish(struct lines *lines);
