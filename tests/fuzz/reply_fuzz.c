/* What an instance sends back, the frames of a WebSocket included. The input's first line says what
 * it was asked: HEAD, WEBSOCKET, or else a GET. More replies are awaited while the connection
 * lasts, to requests whose ids are 1, 2 and so on. */
#include "http/pairing.h"
#include "http/upstream.h"
#include "http/websocket.h"
#include "peer.h"

struct hearing {
    struct http_upstream *upstream;
    struct buffer *transcript; /* of whole replies, and of the fault that ends them */
    struct buffer head, body;
    int status;
    int64_t declared;
    struct websocket_frames frames;
    bool is_awaited;

    int requests;
    char id[HTTP_ID_LENGTH]; /* of the last */
    bool has_named;
};

static void pair(struct hearing *hearing)
{
    snprintf(hearing->id, sizeof hearing->id, "%d", ++hearing->requests);
    http_upstream_pair(hearing->upstream, slice_of(hearing->id));
}

/* A reply that is passed on names no other request, and names its own once any has. */
static void check_name(struct hearing *hearing, const struct http_head *head)
{
    struct slice name =
        http_header_find(head->headers, head->header_count, SLICE(HTTP_HEADER_REPLY_TO));
    bool is_excused = head->status == 400 || head->status == 431;
    if (name.data)
        REQUIRE_SAME(name, slice_of(hearing->id));
    else
        REQUIRE(!hearing->has_named || is_excused);
    hearing->has_named |= name.data != NULL;
}

/* RFC 6455's framing, for bytes that are all at hand. Whether they end with a frame. */
static bool ends_with_frame(struct slice bytes, bool *has_closed)
{
    while (bytes.length >= 2) {
        const unsigned char *header = (const unsigned char *)bytes.data;
        uint64_t length = header[1] & 0x7f;
        size_t length_size = length == 127 ? 8 : length == 126 ? 2 : 0;
        size_t header_size = 2 + length_size + (header[1] & 0x80 ? 4 : 0);
        if (bytes.length < header_size)
            return false;
        for (size_t i = 0; i < length_size; i++)
            length = (i ? length << 8 : 0) | header[2 + i];
        *has_closed |= (header[0] & 0x0f) == 8;
        if (length > bytes.length - header_size)
            return false;
        bytes = slice_skip(bytes, header_size + length);
    }
    return bytes.length == 0;
}

static void end_reply(struct hearing *hearing)
{
    struct slice body = buffer_slice(&hearing->body);
    bool has_closed = false, is_whole = ends_with_frame(body, &has_closed);
    REQUIRE(websocket_is_between_frames(&hearing->frames) == is_whole);
    REQUIRE(hearing->frames.has_closed == has_closed);
    if (hearing->status != 101 && body.length && hearing->declared != HTTP_LENGTH_UNKNOWN)
        REQUIRE(hearing->declared == (int64_t)body.length);

    buffer_printf(hearing->transcript, "reply %d\n%s%zu bytes: ", hearing->status,
                  buffer_string(&hearing->head), body.length);
    buffer_append(hearing->transcript, body);
    hearing->head.length = hearing->body.length = 0;
    hearing->frames = (struct websocket_frames){0};
    hearing->status = 0;

    hearing->is_awaited = http_upstream_is_connected(hearing->upstream);
    if (hearing->is_awaited) {
        http_upstream_await(hearing->upstream);
        pair(hearing);
    }
}

static void on_reply(const struct http_reply_part *part, void *arg)
{
    struct hearing *hearing = arg;
    REQUIRE(hearing->is_awaited && (part->head != NULL) == (hearing->status == 0));
    if (part->head) {
        hearing->status = part->head->status;
        hearing->declared = part->head->content_length;
        REQUIRE(hearing->status == 101 || (hearing->status >= 200 && hearing->status <= 999));
        check_name(hearing, part->head);
        peer_append_headers(&hearing->head, part->head->headers, part->head->header_count);
    }
    buffer_append(&hearing->body, part->bytes);
    websocket_follow(&hearing->frames, part->bytes);
    if (part->last)
        end_reply(hearing);
}

static void on_fault(enum http_upstream_fault fault, const char *reason, void *arg)
{
    struct hearing *hearing = arg;
    REQUIRE(hearing->is_awaited && *reason);
    hearing->is_awaited = false;

    /* Either of the others would have the request sent again. */
    REQUIRE(fault == HTTP_UPSTREAM_CLOSED || fault == HTTP_UPSTREAM_MALFORMED);
    buffer_append(hearing->transcript, SLICE("fault"));
}

static void ignore(void *arg)
{
    (void)arg;
}

/* Returns the instance's end of the connection. */
static int ask(struct http_upstream *upstream, struct slice kind)
{
    static const char *address;
    static int listener;
    if (!address)
        listener = peer_listen(&address);

    bool is_head = slice_equal(kind, SLICE("HEAD"));
    struct slice head = is_head ? SLICE("HEAD / HTTP/1.1\r\n") : SLICE("GET / HTTP/1.1\r\n");
    struct error err;
    REQUIRE(http_upstream_begin(upstream, address, head, &err) == 0);
    if (slice_equal(kind, SLICE("WEBSOCKET")))
        http_upstream_ask_for_websocket(upstream);
    http_upstream_body(upstream, 0);
    http_upstream_end(upstream);

    int fd = accept(listener, NULL, NULL);
    REQUIRE(fd >= 0);
    return fd;
}

static void converse(struct slice kind, struct cutter cutter, struct buffer *out)
{
    static const struct http_upstream_events events = {on_reply, on_fault, ignore, ignore};
    struct hearing hearing = {.transcript = out, .is_awaited = true};
    hearing.upstream = http_upstream_new(uv_default_loop(), &events, &hearing);
    AUTO_CLOSE int fd = ask(hearing.upstream, kind);
    pair(&hearing);
    peer_play(fd, cutter);
    REQUIRE(!hearing.is_awaited);

    http_upstream_free(hearing.upstream);
    buffer_release(&hearing.head);
    buffer_release(&hearing.body);
}

bool fuzz_target(struct slice input)
{
    struct slice kind = slice_split(&input, '\n');
    AUTO_BUFFER struct buffer whole = {0}, in_pieces = {0};
    converse(kind, cutter_whole(input), &whole);
    converse(kind, cutter_in_pieces(input), &in_pieces);
    REQUIRE_SAME(buffer_slice(&whole), buffer_slice(&in_pieces));
    return slice_starts_with(buffer_slice(&whole), SLICE("reply"));
}
