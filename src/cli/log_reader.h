/* log_reader.h: prints a log as it comes, while its session's loop runs. */
#pragma once

#include "cli/output.h"
#include "cli/session.h"

/* Borrows the strings, of which request, since and tail may be NULL. */
struct log_query {
    struct reference function;
    int64_t build; /* the revision whose build's log is wanted; 0 for the function's own */
    const char *request, *since, *tail;
    bool follow;
    enum format format;
    void (*show)(const json_t *line, void *arg); /* NULL prints each line in that format */
    void *arg;
};

/* A line of a function's log, as `kaon logs` prints it. */
void log_print_line(const json_t *line);

/* The text to show for a line of a build's log. The caller frees it. */
char *log_build_text(const json_t *line);

struct log_reader;

/* A reader that follows resumes after a break, and repeats no line. */
struct log_reader *log_reader_start(struct session *session, const struct log_query *query);

/* Stops following: it ends with the lines that the log has by now. */
void log_reader_finish(struct log_reader *reader);

/* Whether it has reached the end, or failed for good. */
bool log_reader_is_over(const struct log_reader *reader);

/* Runs the loop until then, and says which. */
int log_reader_wait(struct log_reader *reader, struct error *err);

/* Accepts a NULL *reader. Call it before closing the session. */
void log_reader_free(struct log_reader **reader);
#define AUTO_LOG_READER CLEANUP(log_reader_free)
