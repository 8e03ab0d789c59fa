#include "http/head.h"

#include "base/text.h"

enum { KEPT_CAPACITY = 4 * KIB, MAX_CONNECTION_OPTIONS = 32, ROOMY_FACTOR = 6 };

/* A head while its headers are being understood. */
struct reading {
    struct http_head *head;
    bool of_request;
    struct http_header *host;
    size_t connection_options;
    bool closes;
};

void http_head_start(struct http_head_reader *reader, enum http_head_kind kind)
{
    static const llhttp_settings_t no_callbacks;

    if (reader->text.capacity + reader->headers.capacity > KEPT_CAPACITY)
        http_head_release(reader);
    reader->head = (struct http_head){.content_length = HTTP_LENGTH_UNKNOWN};
    reader->complete = false;
    reader->kind = kind;
    reader->text.length = 0;
    reader->line_start = reader->line_count = 0;
    llhttp_init(&reader->parser, kind == HTTP_HEAD_OF_REQUEST ? HTTP_REQUEST : HTTP_RESPONSE,
                &no_callbacks);
}

void http_head_release(struct http_head_reader *reader)
{
    buffer_release(&reader->text);
    buffer_release(&reader->headers);
}

static int read_version(struct http_head *head, struct slice version, struct error *err)
{
    head->version_1_0 = slice_equal(version, SLICE("HTTP/1.0"));
    head->keep_alive = !head->version_1_0;
    if (!head->version_1_0 && !slice_equal(version, SLICE("HTTP/1.1")))
        return error_say(err, -EINVAL, "the first line must name HTTP/1.1 or HTTP/1.0");
    return 0;
}

/* Takes "http://host" from the front of an absolute target. */
static struct slice take_authority(struct slice *path)
{
    struct slice rest = *path;
    struct slice scheme = slice_split(&rest, ':');
    bool known =
        slice_equal_nocase(scheme, SLICE("http")) || slice_equal_nocase(scheme, SLICE("https"));
    if (!known || !slice_starts_with(rest, SLICE("//")))
        return (struct slice){0};

    struct slice whole = rest = slice_skip(rest, 2);
    struct slice authority = slice_split(&rest, '/');
    *path = authority.length < whole.length ? slice_skip(whole, authority.length) : SLICE("/");
    return authority;
}

static int read_target(struct http_head *head, struct slice target, struct error *err)
{
    for (size_t i = 0; i < target.length; i++) {
        unsigned char byte = (unsigned char)target.data[i];
        if (byte <= ' ' || byte == 0x7f || byte == '#')
            return error_say(err, -EINVAL, "the target holds a control character or a \"#\"");
    }
    struct slice query = target;
    head->path = slice_split(&query, '?');
    if (head->path.length < target.length)
        head->query = query;
    if (!slice_starts_with(head->path, SLICE("/")))
        head->host = take_authority(&head->path);
    if (!slice_starts_with(head->path, SLICE("/")))
        return error_say(err, -EINVAL, "the target must be a path or an http URL");
    return 0;
}

static int read_request_line(struct http_head *head, struct slice line, struct error *err)
{
    head->method = slice_split(&line, ' ');
    struct slice target = slice_split(&line, ' ');
    /* A proxy in front would take a function's 200 for the start of a tunnel. */
    if (slice_equal(head->method, SLICE("CONNECT")))
        return error_say(err, -EINVAL, "CONNECT is for proxies");
    int r = read_version(head, line, err);
    return r < 0 ? r : read_target(head, target, err);
}

static int read_status_line(struct http_head *head, struct slice line, struct error *err)
{
    struct slice version = slice_split(&line, ' ');
    struct slice digits = slice_split(&line, ' ');
    int64_t status;
    if (digits.length != 3 || text_parse_number(digits, &status) < 0 || status < 100)
        return error_say(err, -EINVAL, "the status is not a number from 100 to 999");
    head->status = (int)status;
    return read_version(head, version, err);
}

static int read_content_length(struct http_head *head, struct slice value, struct error *err)
{
    if (head->content_length != HTTP_LENGTH_UNKNOWN)
        return error_say(err, -EINVAL, "Content-Length is repeated");
    if (text_parse_number(value, &head->content_length) < 0)
        return error_say(err, -EINVAL, "Content-Length is not a number of bytes");
    return 0;
}

static int read_transfer_encoding(struct http_head *head, struct slice value, struct error *err)
{
    if (head->chunked)
        return error_say(err, -EINVAL, "Transfer-Encoding is repeated");
    if (head->version_1_0)
        return error_say(err, -EINVAL, "HTTP/1.0 has no Transfer-Encoding");
    if (!slice_equal_nocase(value, SLICE("chunked")))
        return error_say(err, -EINVAL, "the only Transfer-Encoding understood is chunked");
    head->chunked = true;
    return 0;
}

/* Each option is a wish about the connection, or names a header that is only for this hop. */
static int read_connection(struct reading *reading, struct slice options, struct error *err)
{
    struct http_head *head = reading->head;
    while (options.length) {
        struct slice option = slice_trim(slice_split(&options, ','));
        if (++reading->connection_options > MAX_CONNECTION_OPTIONS)
            return error_say(err, -E2BIG, "Connection has more than %d options",
                             MAX_CONNECTION_OPTIONS);
        reading->closes |= slice_equal_nocase(option, SLICE("close"));
        head->upgrades |= slice_equal_nocase(option, SLICE("upgrade"));
        head->keep_alive |= slice_equal_nocase(option, SLICE("keep-alive"));
        for (size_t i = 0; i < head->header_count; i++)
            head->headers[i].hop_by_hop |= slice_equal_nocase(head->headers[i].name, option);
    }
    return 0;
}

static bool is_named(const struct http_header *header, struct slice name)
{
    return slice_equal_nocase(header->name, name);
}

static bool is_hop_by_hop(const struct http_header *header)
{
    return is_named(header, SLICE("connection")) || is_named(header, SLICE("content-length")) ||
           is_named(header, SLICE("transfer-encoding")) || is_named(header, SLICE("keep-alive")) ||
           is_named(header, SLICE("te")) || is_named(header, SLICE("trailer")) ||
           is_named(header, SLICE("upgrade")) || is_named(header, SLICE("expect")) ||
           is_named(header, SLICE("proxy-connection")) ||
           is_named(header, SLICE("proxy-authenticate")) ||
           is_named(header, SLICE("proxy-authorization"));
}

static int understand(struct reading *reading, struct http_header *header, struct error *err)
{
    struct http_head *head = reading->head;
    if (reading->of_request && is_named(header, SLICE("host"))) {
        if (reading->host)
            return error_say(err, -EINVAL, "Host is repeated");
        reading->host = header;
    }
    /* Whoever passes a response on writes the date anew. */
    if (!reading->of_request && is_named(header, SLICE("date")))
        header->hop_by_hop = true;
    if (!is_hop_by_hop(header))
        return 0;

    header->hop_by_hop = true;
    if (is_named(header, SLICE("content-length")))
        return read_content_length(head, header->value, err);
    if (is_named(header, SLICE("transfer-encoding")))
        return read_transfer_encoding(head, header->value, err);
    if (is_named(header, SLICE("connection")))
        return read_connection(reading, header->value, err);
    if (is_named(header, SLICE("expect")) && !head->version_1_0)
        head->expects_continue |= slice_equal_nocase(header->value, SLICE("100-continue"));
    return 0;
}

/* An absolute target overrides Host. Either way, head->host is the one place that says it. */
static int settle_host(struct http_head *head, struct http_header *header, struct error *err)
{
    if (!header && !head->version_1_0)
        return error_say(err, -EINVAL, "Host is missing");
    if (header) {
        header->hop_by_hop = true;
        if (!head->host.data)
            head->host = header->value;
    }
    if (!http_is_host(head->host))
        return error_say(err, -EINVAL, "Host is not a host name");
    return 0;
}

static int understand_headers(struct http_head *head, bool of_request, struct error *err)
{
    struct reading reading = {.head = head, .of_request = of_request};
    for (size_t i = 0; i < head->header_count; i++) {
        int r = understand(&reading, &head->headers[i], err);
        if (r < 0)
            return r;
    }
    if (head->chunked && head->content_length != HTTP_LENGTH_UNKNOWN)
        return error_say(err, -EINVAL, "Content-Length and Transfer-Encoding exclude each other");
    if (reading.closes)
        head->keep_alive = false;
    return of_request ? settle_host(head, reading.host, err) : 0;
}

static struct slice take_line(struct slice *text)
{
    struct slice line = slice_split(text, '\r');
    *text = slice_skip(*text, 1); /* the LF */
    return line;
}

static int split_headers(struct http_head_reader *reader, struct slice text, struct error *err)
{
    struct http_head *head = &reader->head;
    head->header_count = reader->line_count - 1;
    head->headers =
        (void *)buffer_reserve(&reader->headers, head->header_count * sizeof *head->headers);

    for (size_t i = 0; i < head->header_count; i++) {
        struct slice line = take_line(&text), value = line;
        struct slice name = slice_split(&value, ':');
        if (name.length == line.length || !http_is_token(name))
            return error_say(err, -EINVAL, "header %zu is not a name followed by a colon", i + 1);
        if (reader->kind == HTTP_HEAD_OF_REQUEST) {
            char *letters = reader->text.data + (name.data - reader->text.data);
            for (size_t at = 0; at < name.length; at++)
                letters[at] = http_lower(letters[at]);
        }
        head->headers[i] = (struct http_header){name, slice_trim(value)};
    }
    return 0;
}

static int parse(struct http_head_reader *reader, struct error *err)
{
    struct http_head *head = &reader->head;
    bool of_request = reader->kind == HTTP_HEAD_OF_REQUEST;
    struct slice text = buffer_slice(&reader->text);
    struct slice first = take_line(&text);

    int r = of_request ? read_request_line(head, first, err) : read_status_line(head, first, err);
    if (r < 0)
        return r;
    r = split_headers(reader, text, err);
    return r < 0 ? r : understand_headers(head, of_request, err);
}

static size_t limit_of(const struct http_head_reader *reader, size_t usual)
{
    return reader->is_roomy ? usual * ROOMY_FACTOR : usual;
}

/* The text now ends in LF. */
static int end_line(struct http_head_reader *reader, struct error *err)
{
    struct slice line = slice_skip(buffer_slice(&reader->text), reader->line_start);
    reader->line_start = reader->text.length;
    size_t most = limit_of(reader, HTTP_MAX_HEADERS);

    if (line.length < 2 || memchr(line.data, '\r', line.length) != line.data + line.length - 2)
        return error_say(err, -EINVAL, "CR and LF may appear only together, to end a line");
    if (line.data[0] == ' ' || line.data[0] == '\t')
        return error_say(err, -EINVAL, "a line starts with white space");
    if (line.length == 2 && reader->line_count > 0)
        reader->complete = true;
    else if (reader->line_count++ > most)
        return error_say(err, -E2BIG, "there are more than %zu headers", most);
    return 0;
}

static int gather(struct http_head_reader *reader, struct slice *input, struct error *err)
{
    size_t largest = limit_of(reader, HTTP_MAX_HEAD_SIZE);
    while (input->length && !reader->complete) {
        const char *end = memchr(input->data, '\n', input->length);
        size_t length = end ? (size_t)(end - input->data) + 1 : input->length;
        if (reader->text.length + length > largest)
            return error_say(err, -E2BIG, "the head is larger than the limit of %d KiB",
                             (int)(largest / KIB));
        buffer_append(&reader->text, (struct slice){input->data, length});
        *input = slice_skip(*input, length);
        int r = end ? end_line(reader, err) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

/* llhttp has a list of methods. Another is worth an answer of its own once the rest proves sound.
 */
static int take_verdict(struct http_head_reader *reader, struct error *err)
{
    llhttp_errno_t verdict = llhttp_get_errno(&reader->parser);
    if (verdict == HPE_OK)
        return 0;
    struct slice text = buffer_slice(&reader->text);
    struct slice method = slice_split(&text, ' ');
    if (verdict != HPE_INVALID_METHOD || !http_is_token(method))
        return error_say(err, -EINVAL, "%s", llhttp_get_error_reason(&reader->parser));
    if (!reader->complete)
        return 0;
    return error_say(err, -ENOSYS, "the method %.*s is not supported", SLICE_ARGS(method));
}

int http_head_read(struct http_head_reader *reader, struct slice *input, struct error *err)
{
    struct slice fresh = *input;
    int r = gather(reader, input, err);
    if (r == 0 && reader->complete)
        r = parse(reader, err);
    if (r < 0)
        return r;

    /* llhttp never gets the last LF, so it never forms an opinion about the body. */
    fresh.length -= input->length + (reader->complete ? 1 : 0);
    if (fresh.length)
        llhttp_execute(&reader->parser, fresh.data, fresh.length);
    return take_verdict(reader, err);
}
