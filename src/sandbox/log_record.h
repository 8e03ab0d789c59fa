/* log_record.h: reads the records of an agent's log pipe, which need not be trusted. Pure. */
#pragma once

#include "base/buffer.h"

enum { LOG_RECORD_LONGEST = 17 * KIB };

/* The slices point into the line. */
struct log_record {
    int64_t time_ms, instance;
    const char *stream; /* static */
    struct slice request, text;
};

/* False for a line that is no record, as the half that a killed executor left. */
bool log_record_parse(struct slice line, struct log_record *ret);

/* Keeps in words the last few lines of stderr, each after a newline. */
void log_record_keep_words(const struct log_record *record, struct buffer *words);
