/* What the runtimes that are written in C read. The input is a request. It becomes an event, and
 * those of Fission and Lambda; its body is then taken for what a Lambda function answers. */
#include <sys/socket.h>

#include "base/encoding.h"
#include "base/text.h"
#include "fuzz.h"
#include "native/fission_headers.h"
#include "native/lambda/events.h"
#include "native/lambda/results.h"

static void check_fission(struct arena *arena, const struct kaon_event *event)
{
    struct kaon_fields headers = fission_headers(arena, NULL, event);
    for (size_t i = 0; i < headers.count; i++)
        REQUIRE(!strpbrk(headers.items[i].value, "\r\n"));
}

/* Whatever a caller sends, the function gets JSON. */
static void check_lambda_events(struct arena *arena, const struct kaon_event *event,
                                const struct kaon_context *context, struct slice body)
{
    AUTO_BUFFER struct buffer direct = {0}, gateway = {0};
    buffer_append(&direct, body);
    events_make_direct(event, context, &(struct identity){"region", "arn"}, &direct);
    REQUIRE(events_is_json(buffer_slice(&direct)));
    REQUIRE(!strpbrk(events_trace_id(event, context, arena), "\r\n"));

    AUTO_JSON json_t *whole = NULL;
    struct error err;
    buffer_append(&gateway, body);
    events_make_gateway(event, context, arena, &gateway);
    REQUIRE(json_parse_leniently(buffer_slice(&gateway), &whole, &err) == 0);
    REQUIRE(json_at(whole, "headers") && json_at(whole, "requestContext.http.path"));

    const json_t *carried = json_at(whole, "body");
    struct slice text = {json_string_value(carried), json_string_length(carried)};
    AUTO_BUFFER struct buffer decoded = {0};
    if (json_bool_at(whole, "isBase64Encoded", false)) {
        REQUIRE(base64_decode(text, &decoded) == 0);
        text = buffer_slice(&decoded);
    }
    REQUIRE_SAME(text, body);
}

/* Whatever a function answers, the router reads one reply, which names its request. */
static void check_reply(struct wire *runtime, struct wire *router)
{
    struct error err;
    AUTO_BUFFER struct buffer body = {0};
    wire_expect_response(router);
    bool to_head = slice_equal(wire_head(runtime)->method, SLICE("HEAD"));
    while (!router->reader.complete)
        REQUIRE(wire_fill(router) == 0 && wire_take_response(router, to_head, &err) == 0);
    REQUIRE(wire_read_body(router, MIB, &body) == 0 && wire_fill(router) == -ETIMEDOUT);
    REQUIRE_SAME(wire_header(router, HTTP_HEADER_REPLY_TO),
                 wire_header(runtime, "kaon-request-id"));
}

static bool check_lambda_result(struct wire *runtime, struct wire *router,
                                const struct api_outcome *outcome, bool is_direct)
{
    CLEANUP(reply_release) struct reply reply = {.wire = runtime};
    struct error err;
    if (results_make_reply(outcome, is_direct, &reply, &err) < 0)
        return false;
    REQUIRE(reply_finish(&reply));
    check_reply(runtime, router);
    return true;
}

static bool answer(struct wire *runtime, struct wire *router)
{
    AUTO_ARENA struct arena arena = {0};
    struct kaon_context context = event_describe_function(NULL);
    struct kaon_event event;
    event_read(runtime, &arena, &event, &context);
    check_fission(&arena, &event);

    /* The rest of the input, so that a change to it need not be matched by one to a length. */
    CLEANUP(api_outcome_release) struct api_outcome outcome = {0};
    struct slice body = runtime->unread;
    buffer_append(&outcome.body, body);
    check_lambda_events(&arena, &event, &context, body);
    free(results_describe_error(body));

    AUTO_BUFFER struct buffer framed = {0};
    if (wire_read_body(runtime, 2 * KIB, &framed) == 0)
        REQUIRE(framed.length <= MIN(body.length, (size_t)2 * KIB));

    outcome.has_prelude = text_equal(event.path, "/stream");
    return check_lambda_result(runtime, router, &outcome, events_is_direct(&event, &context));
}

bool fuzz_target(struct slice input)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    AUTO_WIRE struct wire *runtime = wire_new(ends[0]), *router = wire_new(ends[1]);
    runtime->deadline = router->deadline = 1; /* long past: a Unix socket delivers at once */
    REQUIRE(wire_send(router, input, SLICE("")) == 0);
    return wire_read_request(runtime) && answer(runtime, router);
}
