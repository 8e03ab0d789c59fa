/* Events: CloudEvents in both modes, and the form in which the queue keeps them. The input has
 * lines of "name:value", an empty line, and the body. */
#include "base/text.h"
#include "fuzz.h"
#include "http/head.h"
#include "model/cloudevent.h"

static void describe(const struct event *event, struct buffer *out)
{
    AUTO_JSON json_t *document = event_to_json(event);
    json_append(out, document);
}

static void check_storing(const struct event *event)
{
    AUTO_BUFFER struct buffer stored = {0};
    AUTO_JSON json_t *document = NULL;
    AUTO_EVENT struct event loaded = {0};
    struct error err;
    describe(event, &stored);
    REQUIRE(json_parse(buffer_slice(&stored), &document, &err) == 0);
    REQUIRE(event_from_json(document, &loaded, &err) == 0);
    REQUIRE(text_equal(event->id, loaded.id));
    REQUIRE_SAME(buffer_slice(&event->headers), buffer_slice(&loaded.headers));
    REQUIRE_SAME(buffer_slice(&event->body), buffer_slice(&loaded.body));
}

/* Whatever a sender wrote, the event makes one request, and has no say in its framing. */
static void check_delivering(const struct event *event)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, SLICE("POST / HTTP/1.1\r\nhost: function\r\n"));
    buffer_append(&text, buffer_slice(&event->headers));
    buffer_append(&text, SLICE("\r\n"));

    CLEANUP(http_head_release) struct http_head_reader reader = {0};
    struct slice rest = buffer_slice(&text);
    struct error err;
    http_head_start(&reader, HTTP_HEAD_OF_REQUEST);
    int r = http_head_read(&reader, &rest, &err);
    if (r == -E2BIG)
        return;
    REQUIRE(r == 0 && reader.complete && rest.length == 0);
    REQUIRE(!reader.head.chunked && reader.head.content_length == HTTP_LENGTH_UNKNOWN);
}

/* JSON data loses the white space around it. */
static struct slice trim(struct slice text)
{
    while (text.length && strchr(" \t\r\n", text.data[0]))
        text = slice_skip(text, 1);
    while (text.length && strchr(" \t\r\n", text.data[text.length - 1]))
        text.length--;
    return text;
}

static void check_wrapping(const struct event *event)
{
    AUTO_EVENT struct event wrapped = {0};
    event_add_header(&wrapped, SLICE("content-type"), SLICE(CLOUDEVENT_MEDIA_TYPE));
    cloudevent_append(&wrapped.body, event);

    struct error err;
    if (cloudevent_unwrap(&wrapped, &err) < 0) {
        REQUIRE(!strstr(err.message, "invalid JSON after")); /* It may lack attributes. */
        return;
    }
    REQUIRE(!event->id || text_equal(event->id, wrapped.id));
    REQUIRE_SAME(trim(buffer_slice(&event->body)), trim(buffer_slice(&wrapped.body)));
}

static void check_loading(struct slice text)
{
    AUTO_JSON json_t *document = NULL;
    AUTO_EVENT struct event event = {0};
    struct error err;
    if (json_parse_leniently(text, &document, &err) == 0 &&
        event_from_json(document, &event, &err) == 0)
        check_delivering(&event);
}

bool fuzz_target(struct slice input)
{
    AUTO_EVENT struct event event = {0};
    for (struct slice line; (line = slice_split(&input, '\n')).length;) {
        struct slice name = slice_split(&line, ':');
        event_add_header(&event, name, line);
    }
    buffer_append(&event.body, input);
    check_loading(input);

    AUTO_BUFFER struct buffer before = {0}, after = {0};
    struct error err;
    describe(&event, &before);
    bool is_valid = cloudevent_unwrap(&event, &err) == 0;
    describe(&event, &after);
    if (!is_valid)
        REQUIRE_SAME(buffer_slice(&before), buffer_slice(&after));

    check_storing(&event);
    check_delivering(&event);
    check_wrapping(&event);
    return is_valid;
}
