/* kaon-call NAME [CONTENT-TYPE]: context.call for a program. It sends its standard input to another
 * function, and prints the reply. */
#include <stdio.h>

#include "base/fs.h"
#include "base/text.h"
#include "native/invoke.h"

enum { LARGEST_DATA = GIB };

static struct invocation describe(const char *name, const char *content_type, struct slice body)
{
    const char *default_type =
        text_is_utf8(body) ? "text/plain; charset=utf-8" : "application/octet-stream";
    struct invocation invocation = {
        .socket = getenv("KAON_CALL_SOCKET"),
        .token = getenv("KAON_CALL_TOKEN"),
        .namespace = getenv("KAON_NAMESPACE"),
        .name = name,
        .content_type = content_type || !body.length ? content_type : default_type,
        .body = body,
        .depth = getenv("KAON_DEPTH"),
        .traceparent = getenv("HTTP_TRACEPARENT"),
        .tracestate = getenv("HTTP_TRACESTATE"),
    };
    text_parse_number(slice_of(getenv("KAON_DEADLINE") ?: "0"), &invocation.deadline);
    return invocation;
}

static int call(const char *name, const char *content_type, struct error *err)
{
    AUTO_BUFFER struct buffer data = {0};
    int r = fs_read_all(STDIN_FILENO, LARGEST_DATA, &data, err);
    if (r < 0)
        return error_wrap(err, r, "read the data");

    struct invocation invocation = describe(name, content_type, buffer_slice(&data));
    CLEANUP(invocation_result_release) struct invocation_result result = {0};
    r = invoke(&invocation, &result, err);
    if (r == 0)
        r = invocation_result_check(&result, err);
    if (r < 0)
        return r;
    r = fs_write_all(STDOUT_FILENO, buffer_slice(&result.body));
    return r < 0 ? error_set(err, r, "print the reply") : 0;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3 || argv[1][0] == '-') {
        fputs("usage: kaon-call NAME [CONTENT-TYPE] <DATA\n", stderr);
        return 2;
    }
    struct error err;
    if (call(argv[1], argv[2], &err) == 0)
        return 0;
    fprintf(stderr, "kaon-call %s: %s\n", argv[1], err.message);
    return 1;
}
