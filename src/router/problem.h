/* problem.h: the failures that the router reports, each with its status and its Kaon-Error. */
#pragma once

#include "http/server.h"

enum problem_kind {
    PROBLEM_MALFORMED,
    PROBLEM_UNAUTHORIZED,
    PROBLEM_NOT_FOUND,
    PROBLEM_SLOW_CLIENT,
    PROBLEM_QUEUE_FULL,
    PROBLEM_RATE_LIMITED,
    PROBLEM_HANDLER,
    PROBLEM_CRASHED,
    PROBLEM_OUT_OF_MEMORY,
    PROBLEM_UNAVAILABLE,
    PROBLEM_LOAD_FAILED,
    PROBLEM_TIMEOUT,
    PROBLEM_TOO_DEEP,
};

#define CALLER_DEADLINE_PASSED "the calling function's deadline has passed"

int problem_status(enum problem_kind kind);
const char *problem_error(enum problem_kind kind); /* NULL if it has no Kaon-Error */

/* Begins the response. http_response_problem ends it. */
void problem_begin(struct http_request *request, enum problem_kind kind);

/* The kind that the executor means by a refusal's error. */
enum problem_kind problem_named(const char *error);
