#include "controller/sending.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/posting.h"
#include "controller/relay.h"
#include "controller/spans.h"
#include "http/percent.h"
#include "model/cloudevent.h"

#define LONGEST_DELAY_MS (30 * 24 * HOUR_MS)

typedef int send_fn(struct posting *posting, const char *to, struct order *order,
                    struct error *err);

bool sending_is_async(const struct http_request *request)
{
    for (size_t i = 0; i < request->header_count; i++) {
        if (!slice_equal(request->headers[i].name, SLICE("prefer")))
            continue;
        for (struct slice rest = request->headers[i].value; rest.length;) {
            struct slice preference = slice_split(&rest, ',');
            if (slice_equal_nocase(slice_trim(slice_split(&preference, ';')),
                                   SLICE("respond-async")))
                return true;
        }
    }
    return false;
}

static bool is_for_us(const struct http_header *header)
{
    static const char *const names[] = {"authorization", "content-length",  "expect",
                                        "host",          "idempotency-key", "prefer"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (slice_equal(header->name, slice_of(names[i])))
            return true;
    return header->hop_by_hop || slice_starts_with(header->name, SLICE("kaon-"));
}

static int read_delay(struct slice header, int64_t *ret_ms, struct error *err)
{
    if (!header.data)
        return 0;
    AUTO_FREE char *text = xstrndup(header.data, header.length);
    if (duration_parse(text, ret_ms, err) < 0)
        return error_wrap(err, -EINVAL, "Kaon-Delay");
    if (*ret_ms > LONGEST_DELAY_MS)
        return error_say(err, -EINVAL, "Kaon-Delay may be at most 30d");
    return 0;
}

static int read_posting(const struct call *call, struct posting *posting, struct error *err)
{
    const struct http_request *request = call->request;
    posting->namespace = call->namespace;
    posting->idempotency_key = http_request_header(request, SLICE("idempotency-key"));
    if (percent_decode(http_request_header(request, SLICE("kaon-key")), &posting->event.key) < 0)
        return error_say(err, -EINVAL, "Kaon-Key must be percent-encoded, and hold no %%00");
    int r = read_delay(http_request_header(request, SLICE("kaon-delay")), &posting->delay_ms, err);
    if (r < 0)
        return r;

    for (size_t i = 0; i < request->header_count; i++)
        if (!is_for_us(&request->headers[i]))
            event_add_header(&posting->event, request->headers[i].name, request->headers[i].value);
    buffer_append(&posting->event.body, call->body);
    return cloudevent_unwrap(&posting->event, err);
}

static void answer(const struct order *order, struct http_request *request)
{
    const struct queue_write *write = order->writes;
    if (order_refuse(order, write, request))
        return;

    /* A duplicate is told what the first was. */
    struct slice memo = write->text ? slice_of(write->text) : write->memo;
    AUTO_BUFFER struct buffer body = {0};
    buffer_append(&body, (struct slice){memo.data, memo.length - strlen("}")});
    buffer_append(&body,
                  write->code ? SLICE(",\"duplicate\":true") : SLICE(",\"duplicate\":false"));
    buffer_append(&body, SLICE(",\"queued\":"));
    buffer_append_number(&body, (uint64_t)write->count);
    buffer_append(&body, SLICE("}\n"));

    http_response_begin(request, 202);
    http_response_header(request, SLICE("Content-Type"), SLICE("application/json"));
    if (write->result) {
        struct slice namespace = address_parse(write->recipients->mailbox).namespace;
        AUTO_FREE char *location =
            xasprintf("/v1/namespaces/%.*s/results/%.*s", SLICE_ARGS(namespace),
                      SLICE_ARGS(posting_result_in(memo)));
        http_response_header(request, SLICE("Location"), slice_of(location));
        http_response_header(request, SLICE("Preference-Applied"), SLICE("respond-async"));
    }
    http_response_body(request, (int64_t)body.length);
    http_response_write(request, buffer_slice(&body));
    http_response_end(request);
}

static void send_posting(const struct call *call, struct posting *posting, send_fn *send,
                         const char *to)
{
    struct error err;
    if (read_posting(call, posting, &err) < 0) {
        call_refuse(call->request, 400, err.message, NULL);
        return;
    }
    struct order *order = order_new(call->controller->post, 1);
    order->span = spans_begin_sending(posting, to);
    int r = send(posting, to, order, &err);
    span_set_text(order->span, "messaging.message.id", posting->event.id);
    if (r < 0) {
        spans_note_refusal(order, call_status_of(r));
        order_free(order);
        call_refuse(call->request, call_status_of(r), err.message, NULL);
        return;
    }
    order_submit(order, call, answer);
}

void sending_publish(const struct call *call)
{
    AUTO_POSTING struct posting posting = {0};
    if (post_is_ready(call, sending_publish))
        send_posting(call, &posting, posting_to_topic, call->item);
}

void sending_fire(const struct call *call)
{
    AUTO_POSTING struct posting posting = {.position = -1};
    if (!post_is_ready(call, sending_fire) || !call_number(call, "position", &posting.position))
        return;
    posting.has_position = posting.position >= 0;

    AUTO_FREE char *overlap = http_request_parameter(call->request, "overlap");
    posting.forbids_overlap = text_equal(overlap, "forbid");
    if (overlap && !posting.forbids_overlap && !text_equal(overlap, "allow"))
        http_respond_problem(call->request, 400, "the parameter overlap must be allow or forbid");
    else
        send_posting(call, &posting, posting_to_trigger, call->name);
}

/* What follows /v1/namespaces/NAMESPACE/functions/TARGET/invoke, with the query; or NULL. */
static char *path_for_function(const struct http_request *request)
{
    enum { SLASHES_BEFORE = 7 };
    struct slice path = request->path;
    for (int slashes = 0; path.length; path = slice_skip(path, 1))
        if (path.data[0] == '/' && ++slashes == SLASHES_BEFORE)
            break;

    if (!path.length && !request->query.data)
        return NULL;
    return xasprintf("%s%.*s%s%.*s", path.length ? "" : "/", SLICE_ARGS(path),
                     request->query.data ? "?" : "", SLICE_ARGS(request->query));
}

void sending_invoke(const struct call *call)
{
    const struct http_request *request = call->request;
    if (!sending_is_async(request)) {
        relay_invoke(call);
        return;
    }
    if (!post_is_ready(call, sending_invoke))
        return;

    AUTO_POSTING struct posting posting = {.event.path = path_for_function(request)};
    if (!slice_equal(request->method, SLICE("POST")))
        posting.event.method = xstrndup(request->method.data, request->method.length);
    send_posting(call, &posting, posting_to_function, call->item);
}
