/* Between HTTP/2's fields and the lines of HTTP/1.1.
 *
 * A request goes on to its instance as HTTP/1.1. So its fields are written out as such a head, and
 * that is read by the one reader, with its rules and limits. nghttp2 has already refused line
 * breaks, upper case, misplaced pseudo-headers and the headers that belong to a connection. */
#include "http/http2.h"

static void keep(nghttp2_rcbuf **field, nghttp2_rcbuf *value)
{
    if (*field)
        return;
    nghttp2_rcbuf_incref(value);
    *field = value;
}

static bool repeats_authority(const struct http2_fields *fields, struct slice name,
                              struct slice value)
{
    return fields->authority && slice_equal(name, SLICE("host")) &&
           slice_equal_nocase(value, http2_text(fields->authority));
}

static void add_cookie(struct buffer *cookies, struct slice cookie)
{
    buffer_append(cookies, cookies->length ? SLICE("; ") : SLICE(""));
    buffer_append(cookies, cookie);
}

void http2_fields_add(struct http2_fields *fields, struct slice name, nghttp2_rcbuf *value)
{
    struct slice text = http2_text(value);
    if (fields->lines.length + fields->cookies.length > HTTP_MAX_HEAD_SIZE)
        return;
    if (slice_equal(name, SLICE(":method")))
        keep(&fields->method, value);
    else if (slice_equal(name, SLICE(":path")))
        keep(&fields->path, value);
    else if (slice_equal(name, SLICE(":authority")))
        keep(&fields->authority, value);
    else if (slice_equal(name, SLICE("cookie")))
        add_cookie(&fields->cookies, text);
    else if (!slice_starts_with(name, SLICE(":")) && !repeats_authority(fields, name, text))
        http_append_header(&fields->lines, name, text);
}

int http2_fields_read(const struct http2_fields *fields, struct http_head_reader *reader,
                      struct error *err)
{
    /* nghttp2 sees to this only for the schemes that it knows. A URL would override :authority. */
    if (!slice_starts_with(http2_text(fields->path), SLICE("/")))
        return error_say(err, -EINVAL, ":path must start with a slash");

    AUTO_BUFFER struct buffer text = {0};
    buffer_reserve(&text, http2_fields_weigh(fields));
    http_append_request_line(&text, http2_text(fields->method), http2_text(fields->path),
                             (struct slice){0});
    if (fields->authority)
        http_append_header(&text, SLICE("host"), http2_text(fields->authority));
    buffer_append(&text, buffer_slice(&fields->lines));
    if (fields->cookies.length)
        http_append_header(&text, SLICE("cookie"), buffer_slice(&fields->cookies));
    buffer_append(&text, SLICE("\r\n"));

    struct slice input = buffer_slice(&text);
    http_head_start(reader, HTTP_HEAD_OF_REQUEST);
    return http_head_read(reader, &input, err);
}

size_t http2_fields_weigh(const struct http2_fields *fields)
{
    return http2_text(fields->method).length + http2_text(fields->path).length +
           http2_text(fields->authority).length + fields->lines.capacity + fields->cookies.capacity;
}

void http2_fields_release(struct http2_fields *fields)
{
    nghttp2_rcbuf *kept[] = {fields->method, fields->path, fields->authority};
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        if (kept[i])
            nghttp2_rcbuf_decref(kept[i]);
    buffer_release(&fields->lines);
    buffer_release(&fields->cookies);
    *fields = (struct http2_fields){0};
}

/* A client must refuse a response that has one of these. */
static bool belongs_to_connection(struct slice name)
{
    return slice_equal_nocase(name, SLICE("connection")) ||
           slice_equal_nocase(name, SLICE("upgrade")) ||
           slice_equal_nocase(name, SLICE("keep-alive"));
}

/* nghttp2 lowers the case of the names as it copies them. */
void http2_fields_of_response(struct slice lines, struct buffer *out)
{
    while (lines.length) {
        struct slice value = slice_split(&lines, '\r');
        lines = slice_skip(lines, 1);
        struct slice name = slice_split(&value, ' ');
        name.length--; /* the colon */
        value = slice_trim(value);
        nghttp2_nv field = {(uint8_t *)name.data, (uint8_t *)value.data, name.length, value.length};
        if (!belongs_to_connection(name))
            buffer_append(out, SLICE_BYTES(field));
    }
}
