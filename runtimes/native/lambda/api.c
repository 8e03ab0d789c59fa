#include "native/lambda/api.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/clock.h"
#include "base/net.h"

#define BASE "/2018-06-01/runtime/"
#define PRELUDE_TYPE SLICE("application/vnd.awslambda.http-integration-response")
#define SEND_TIMEOUT_MS (10 * SECOND_MS)

int api_open(struct api *api, char **ret_address, struct error *err)
{
    *api = (struct api){.listener = -1};
    int r = net_listen("127.0.0.1:0", &api->listener, err);
    if (r == 0)
        *ret_address = net_local_address(api->listener);
    return r;
}

static void drop(struct api_client *client)
{
    wire_close(&client->wire);
    buffer_release(&client->body);
    *client = (struct api_client){0};
}

void api_outcome_release(struct api_outcome *outcome)
{
    buffer_release(&outcome->body);
    *outcome = (struct api_outcome){0};
}

void api_close(struct api *api)
{
    close_fd(&api->listener);
    for (size_t i = 0; i < API_MAX_CLIENTS; i++)
        drop(&api->clients[i]);
    api_outcome_release(&api->outcome);
    api->awaited_id = NULL;
}

static void begin_response(struct buffer *head, int status)
{
    buffer_printf(head, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n", status,
                  http_status_name(status));
}

/* Leaves the client ready for its next request, or drops it. Whether all was sent. */
static bool end_response(struct api_client *client, struct buffer *head, struct slice body,
                         int64_t deadline)
{
    bool is_kept = wire_head(client->wire)->keep_alive;
    http_append_number_header(head, SLICE("Content-Length"), (int64_t)body.length);
    buffer_append(head, is_kept ? SLICE("\r\n") : SLICE("Connection: close\r\n\r\n"));
    client->wire->deadline = deadline;
    bool is_sent = wire_send(client->wire, buffer_slice(head), body) == 0;

    buffer_release(&client->body);
    client->is_asking = client->is_too_large = false;
    wire_expect_request(client->wire);
    if (!is_sent || !is_kept)
        drop(client);
    return is_sent;
}

static void respond(struct api_client *client, int status, const char *body)
{
    AUTO_BUFFER struct buffer head = {0};
    begin_response(&head, status);
    end_response(client, &head, slice_of(body), clock_wall_ms() + SEND_TIMEOUT_MS);
}

static void refuse(struct api_client *client, int status, const char *type, const char *message)
{
    AUTO_FREE char *body =
        xasprintf("{\"errorMessage\":\"%s\",\"errorType\":\"%s\"}", message, type);
    respond(client, status, body);
}

static void accept_outcome(struct api *api, struct api_client *client, int kind)
{
    api_outcome_release(&api->outcome);
    api->awaited_id = NULL;
    if (client->is_too_large) {
        api->outcome.kind = API_TOO_LARGE;
        refuse(client, 413, "RequestEntityTooLarge", "The payload is too large");
        return;
    }
    if (kind != API_RESPONDED && !client->body.length)
        buffer_append(&client->body,
                      wire_header(client->wire, "lambda-runtime-function-error-type"));
    bool has_prelude = slice_starts_with(wire_header(client->wire, "content-type"), PRELUDE_TYPE);
    api->outcome = (struct api_outcome){kind, client->body, has_prelude};
    client->body = (struct buffer){0};
    respond(client, 202, "{\"status\":\"OK\"}");
}

/* rest is "ID/response" or "ID/error". */
static void take_answer(struct api *api, struct api_client *client, struct slice rest)
{
    struct slice id = slice_split(&rest, '/');
    bool is_response = slice_equal(rest, SLICE("response"));
    if (!is_response && !slice_equal(rest, SLICE("error")))
        refuse(client, 404, "NotFound", "An invocation takes a response or an error");
    else if (!api->awaited_id || !slice_equal(id, slice_of(api->awaited_id)))
        refuse(client, 400, "InvalidRequestID", "No invocation with that id awaits an answer");
    else
        accept_outcome(api, client, is_response ? API_RESPONDED : API_FAILED);
}

static void take_request(struct api *api, struct api_client *client)
{
    const struct http_head *head = wire_head(client->wire);
    struct slice invocations = SLICE(BASE "invocation/");
    bool is_post = slice_equal(head->method, SLICE("POST"));
    bool is_init_error = is_post && slice_equal(head->path, SLICE(BASE "init/error"));

    if (!is_post && slice_equal(head->path, SLICE(BASE "invocation/next")))
        client->is_asking = api->has_been_asked = true;
    else if (is_post && slice_starts_with(head->path, invocations))
        take_answer(api, client, slice_skip(head->path, invocations.length));
    else if (is_init_error && !api->has_been_asked)
        accept_outcome(api, client, API_FAILED_TO_START);
    else if (is_init_error)
        refuse(client, 403, "InvalidStateTransition", "The runtime has initialized already");
    else
        refuse(client, 404, "NotFound", "Only the Runtime API of 2018-06-01 is served");
}

static int read_head(struct wire *wire)
{
    struct error err;
    int r = wire_take_request(wire, &err);
    if (r < 0 || !wire->reader.complete || !wire_head(wire)->expects_continue)
        return r;
    wire->deadline = clock_wall_ms() + SEND_TIMEOUT_MS;
    return wire_send(wire, SLICE("HTTP/1.1 100 Continue\r\n\r\n"), SLICE(""));
}

/* What is too large is still read, as a client looks for its answer only afterwards. */
static int read_body(struct api_client *client)
{
    struct slice piece;
    int r = wire_read_piece(client->wire, &piece);
    client->is_too_large |= client->body.length + piece.length > API_LARGEST_POST;
    if (client->is_too_large)
        buffer_release(&client->body);
    else
        buffer_append(&client->body, piece);
    return r;
}

/* It takes only what has arrived: the program may be waiting for us to read its log. One that waits
 * for an invocation has nothing to say but goodbye. */
static void hear(struct api *api, struct api_client *client)
{
    int r = client->is_asking ? -ECONNRESET : wire_fill(client->wire);
    while (r == 0 && client->wire && client->wire->unread.length && !client->is_asking) {
        struct wire *wire = client->wire;
        r = wire->reader.complete ? read_body(client) : read_head(wire);
        if (r == 0 && wire->reader.complete && !wire_has_more_body(wire))
            take_request(api, client);
    }
    if (r < 0)
        drop(client);
}

static void admit(struct api *api)
{
    AUTO_CLOSE int fd = accept4(api->listener, NULL, NULL, SOCK_CLOEXEC);
    for (size_t i = 0; fd >= 0 && i < API_MAX_CLIENTS; i++) {
        struct api_client *client = &api->clients[i];
        if (client->wire)
            continue;
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        client->wire = wire_new(take_fd(&fd));
        wire_expect_request(client->wire);
    }
}

void api_fill_polls(const struct api *api, struct pollfd *polls)
{
    for (size_t i = 0; i < API_MAX_CLIENTS; i++) {
        const struct wire *wire = api->clients[i].wire;
        polls[i] = (struct pollfd){.fd = wire ? wire->fd : -1, .events = POLLIN};
    }
    polls[API_MAX_CLIENTS] = (struct pollfd){.fd = api->listener, .events = POLLIN};
}

void api_attend(struct api *api, const struct pollfd *polls)
{
    for (size_t i = 0; i < API_MAX_CLIENTS; i++)
        if (polls[i].revents)
            hear(api, &api->clients[i]);
    if (polls[API_MAX_CLIENTS].revents)
        admit(api);
}

/* API_MAX_CLIENTS if there is none. */
static size_t find_asker(const struct api *api)
{
    size_t i = 0;
    while (i < API_MAX_CLIENTS && !api->clients[i].is_asking)
        i++;
    return i;
}

bool api_is_asked(const struct api *api)
{
    return find_asker(api) < API_MAX_CLIENTS;
}

bool api_hand_over(struct api *api, const struct api_invocation *invocation)
{
    struct api_client *client = &api->clients[find_asker(api)];
    if (wire_peer_has_left(client->wire)) {
        drop(client);
        return false;
    }
    AUTO_BUFFER struct buffer head = {0};
    begin_response(&head, 200);
    http_append_header(&head, SLICE("Lambda-Runtime-Aws-Request-Id"), slice_of(invocation->id));
    http_append_number_header(&head, SLICE("Lambda-Runtime-Deadline-Ms"), invocation->deadline);
    http_append_header(&head, SLICE("Lambda-Runtime-Invoked-Function-Arn"),
                       slice_of(invocation->arn));
    http_append_header(&head, SLICE("Lambda-Runtime-Trace-Id"), slice_of(invocation->trace_id));
    if (!end_response(client, &head, invocation->payload, invocation->deadline))
        return false;
    api->awaited_id = invocation->id;
    return true;
}
