#include "router/problem.h"

static const struct {
    int status;
    const char *error;
} problems[] = {
    [PROBLEM_MALFORMED] = {400, NULL},
    [PROBLEM_UNAUTHORIZED] = {401, "unauthorized"},
    [PROBLEM_NOT_FOUND] = {404, "not-found"},
    [PROBLEM_SLOW_CLIENT] = {408, NULL},
    [PROBLEM_QUEUE_FULL] = {429, "queue-full"},
    [PROBLEM_RATE_LIMITED] = {429, "rate-limited"},
    [PROBLEM_HANDLER] = {500, "handler"},
    [PROBLEM_CRASHED] = {502, "crashed"},
    [PROBLEM_OUT_OF_MEMORY] = {502, "out-of-memory"},
    [PROBLEM_UNAVAILABLE] = {503, "unavailable"},
    [PROBLEM_LOAD_FAILED] = {503, "load-failed"},
    [PROBLEM_TIMEOUT] = {504, "timeout"},
    [PROBLEM_TOO_DEEP] = {508, "too-deep"},
};

int problem_status(enum problem_kind kind)
{
    return problems[kind].status;
}

const char *problem_error(enum problem_kind kind)
{
    return problems[kind].error;
}

void problem_begin(struct http_request *request, enum problem_kind kind)
{
    http_response_begin(request, problems[kind].status);
    if (problems[kind].error) {
        http_response_header(request, SLICE("Kaon-Error"), slice_of(problems[kind].error));
        http_request_remark(request, "error", slice_of(problems[kind].error));
    }
    if (kind == PROBLEM_QUEUE_FULL || kind == PROBLEM_UNAVAILABLE)
        http_response_header(request, SLICE("Retry-After"), SLICE("1"));
}

enum problem_kind problem_named(const char *error)
{
    for (size_t kind = 0; kind < ARRAY_LEN(problems); kind++)
        if (problems[kind].error && strcmp(problems[kind].error, error) == 0)
            return (enum problem_kind)kind;
    return PROBLEM_UNAVAILABLE;
}
