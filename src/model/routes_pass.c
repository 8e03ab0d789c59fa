#include "model/routes_pass.h"

#include "base/alloc.h"

bool routes_pass_accept(struct http_request *request)
{
    if (!slice_equal(request->path, SLICE("/v1/routes")) ||
        !slice_equal(request->method, SLICE("POST")) || routes_pass_of(request).data)
        return false;

    struct slice token = http_request_token(request);
    struct slice prefix = http_request_header(request, SLICE("kaon-function-prefix"));
    AUTO_BUFFER struct buffer pass = {0};
    buffer_append(&pass, token);
    buffer_append(&pass, prefix.length ? SLICE(" ") : SLICE(""));
    buffer_append(&pass, prefix);
    http_connection_set_note(request, buffer_string(&pass));

    http_response_begin(request, 204);
    http_response_body(request, 0);
    http_response_end(request);
    return true;
}

struct slice routes_pass_of(const struct http_request *request)
{
    const char *note = http_connection_note(request);
    return note ? slice_of(note) : http_request_header(request, SLICE(ROUTES_PASS_HEADER));
}
