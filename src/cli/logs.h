/* logs.h: prints a function's log as it comes, while its session's loop runs. */
#pragma once

#include "cli/output.h"
#include "cli/session.h"

/* Borrows the strings, of which all but function may be NULL. */
struct log_query {
    const char *function, *request, *since, *tail;
    bool follow;
    enum format format;
};

struct log_reader;

/* A reader that follows resumes after a break, and repeats no line. */
struct log_reader *log_reader_start(struct session *session, const struct log_query *query);

/* Whether it has reached the end, or failed for good. */
bool log_reader_is_over(const struct log_reader *reader);

/* Runs the loop until then, and says which. */
int log_reader_wait(struct log_reader *reader, struct error *err);

/* Accepts a NULL *reader. Call it before closing the session. */
void log_reader_free(struct log_reader **reader);
#define AUTO_LOG_READER CLEANUP(log_reader_free)
