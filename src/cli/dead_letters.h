/* dead_letters.h: the events that could not be delivered. */
#pragma once

#include "cli/output.h"
#include "cli/session.h"

/* Borrows the names, each of which may be NULL for any. */
struct dead_letter_filter {
    const char *trigger, *function;
};

/* Counting stops here. */
enum { DEAD_LETTERS_MOST_COUNTED = 1000 };

/* 0 if the server cannot say. */
int64_t dead_letters_count(struct session *session, struct dead_letter_filter filter);

/* Such a count in words. */
struct phrase dead_letters_counted(int64_t count);
