#include "http/head.h"

#include "unit.h"

struct reading {
    struct http_head_reader reader;
    struct slice rest;
    struct error err;
    int result;
};

static void reading_release(struct reading *reading)
{
    http_head_release(&reading->reader);
}

#define AUTO_READING CLEANUP(reading_release)

static struct reading read_in_pieces(enum http_head_kind kind, struct slice text, size_t size)
{
    struct reading reading = {.rest = text};
    http_head_start(&reading.reader, kind);
    while (reading.rest.length && reading.result == 0 && !reading.reader.complete) {
        size_t length = MIN(size, reading.rest.length);
        struct slice piece = {reading.rest.data, length};
        reading.result = http_head_read(&reading.reader, &piece, &reading.err);
        reading.rest = slice_skip(reading.rest, length - piece.length);
    }
    return reading;
}

static struct reading read_request(const char *text)
{
    return read_in_pieces(HTTP_HEAD_OF_REQUEST, slice_of(text), SIZE_MAX);
}

static void assert_slice(struct slice actual, const char *expected)
{
    if (!slice_equal(actual, slice_of(expected)))
        fail_msg("\"%.*s\" is not \"%s\"", SLICE_ARGS(actual), expected);
}

TEST(a_request_reads_the_same_in_pieces_of_any_size)
{
    struct slice text = SLICE("POST /a%2Fb?x=1&y HTTP/1.1\r\nHost: Example.com:80\r\n"
                              "X-Thing: \t two words \r\nEmpty:\r\nContent-Length: 4\r\n\r\nbody");
    for (size_t size = 1; size <= text.length; size++) {
        AUTO_READING struct reading got = read_in_pieces(HTTP_HEAD_OF_REQUEST, text, size);
        const struct http_head *head = &got.reader.head;
        assert_int_equal(got.result, 0);
        assert_true(got.reader.complete && head->keep_alive);
        assert_slice(head->method, "POST");
        assert_slice(head->path, "/a%2Fb");
        assert_slice(head->query, "x=1&y");
        assert_slice(head->host, "Example.com:80");
        assert_int_equal(head->header_count, 4);
        assert_slice(head->headers[1].name, "x-thing");
        assert_slice(head->headers[1].value, "two words");
        assert_slice(head->headers[2].value, "");
        assert_int_equal(head->content_length, 4);
        assert_slice(got.rest, "body");
    }
}

TEST(what_two_parsers_could_read_differently_is_refused)
{
    const struct slice heads[] = {
        SLICE("GET / HTTP/1.1\nHost: a\n\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\n\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nX: 1\rY: 2\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nX: 1\r\n folded\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nX : 1\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\n: 1\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nno colon\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nX: a\0b\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nX: a\033b\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a\r\nHost: a\r\n\r\n"),
        SLICE("GET / HTTP/1.1\r\nHost: a/b\r\n\r\n"),
        SLICE("GET http://user@a/ HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("GET  / HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("GET /a\tb HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("GET /a#b HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("GET / HTTP/2.0\r\nHost: a\r\n\r\n"),
        SLICE("GET /\r\nHost: a\r\n\r\n"),
        SLICE("OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("CONNECT /a HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("CONNECT a:443 HTTP/1.1\r\nHost: a\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1, 1\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: +1\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length:\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 9223372036854775808\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n"
              "Transfer-Encoding: chunked\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip, chunked\r\n\r\n"),
        SLICE("PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n"
              "Transfer-Encoding: chunked\r\n\r\n"),
        SLICE("PUT / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"),
    };
    for (size_t i = 0; i < ARRAY_LEN(heads); i++) {
        AUTO_READING struct reading whole = read_in_pieces(HTTP_HEAD_OF_REQUEST, heads[i], 4096);
        AUTO_READING struct reading bytes = read_in_pieces(HTTP_HEAD_OF_REQUEST, heads[i], 1);
        if (whole.result != -EINVAL || bytes.result != -EINVAL)
            fail_msg("accepted: %s", heads[i].data);
    }
}

TEST(garbage_is_refused_before_its_line_ends)
{
    AUTO_READING struct reading got = read_request("\x16\x03\x01");
    assert_int_equal(got.result, -EINVAL);
}

TEST(an_unknown_method_is_told_from_a_malformed_request)
{
    const struct {
        struct slice head;
        int result;
    } cases[] = {
        {SLICE("BREW / HTTP/1.1\r\nHost: a\r\n\r\n"), -ENOSYS},
        {SLICE("GETS / HTTP/1.1\r\nHost: a\r\n\r\n"), -ENOSYS},
        {SLICE("get / HTTP/1.1\r\nHost: a\r\n\r\n"), -ENOSYS},
        {SLICE("BREW / HTTP/1.1\r\n\r\n"), -EINVAL},
        {SLICE("BR(W / HTTP/1.1\r\nHost: a\r\n\r\n"), -EINVAL},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct slice head = cases[i].head;
        AUTO_READING struct reading whole = read_in_pieces(HTTP_HEAD_OF_REQUEST, head, 4096);
        AUTO_READING struct reading bytes = read_in_pieces(HTTP_HEAD_OF_REQUEST, head, 1);
        assert_int_equal(whole.result, cases[i].result);
        assert_int_equal(bytes.result, cases[i].result);
    }
}

TEST(an_absolute_target_overrides_the_host)
{
    AUTO_READING struct reading got =
        read_request("GET http://b:1/c?d HTTP/1.1\r\nHost: a\r\n\r\n");
    assert_slice(got.reader.head.host, "b:1");
    assert_slice(got.reader.head.path, "/c");
    assert_slice(got.reader.head.query, "d");

    AUTO_READING struct reading bare = read_request("GET HTTP://b HTTP/1.1\r\nHost: a\r\n\r\n");
    assert_slice(bare.reader.head.path, "/");
    assert_null(bare.reader.head.query.data);
}

TEST(connection_names_headers_that_go_no_further)
{
    AUTO_READING struct reading got = read_request(
        "GET / HTTP/1.0\r\nA: 1\r\nConnection: a, Keep-Alive\r\nB: 2\r\nTE: x\r\n\r\n");
    const struct http_head *head = &got.reader.head;
    assert_true(head->version_1_0 && head->keep_alive);
    assert_true(head->headers[0].hop_by_hop && head->headers[1].hop_by_hop);
    assert_false(head->headers[2].hop_by_hop);
    assert_true(head->headers[3].hop_by_hop);
}

static int read_with_headers(size_t count, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, SLICE("GET / HTTP/1.0\r\n"));
    for (size_t i = 1; i < count; i++)
        buffer_append(&text, SLICE("a: b\r\n"));
    buffer_printf(&text, "a: %0*d\r\n\r\n", (int)(size - text.length - 7), 0);
    AUTO_READING struct reading got = read_request(buffer_string(&text));
    return got.result;
}

TEST(the_limits_are_exact)
{
    assert_int_equal(read_with_headers(HTTP_MAX_HEADERS, HTTP_MAX_HEAD_SIZE), 0);
    assert_int_equal(read_with_headers(HTTP_MAX_HEADERS + 1, 4096), -E2BIG);
    assert_int_equal(read_with_headers(1, HTTP_MAX_HEAD_SIZE + 1), -E2BIG);
}

TEST(a_response_keeps_the_case_of_its_names_and_needs_no_reason)
{
    struct slice text = SLICE("HTTP/1.1 404\r\nETag: x\r\nTransfer-Encoding: Chunked\r\n\r\n");
    AUTO_READING struct reading got = read_in_pieces(HTTP_HEAD_OF_RESPONSE, text, 7);
    assert_int_equal(got.result, 0);
    assert_int_equal(got.reader.head.status, 404);
    assert_true(got.reader.head.chunked);
    assert_slice(got.reader.head.headers[0].name, "ETag");

    text = SLICE("HTTP/1.1 099 Odd\r\n\r\n");
    AUTO_READING struct reading odd = read_in_pieces(HTTP_HEAD_OF_RESPONSE, text, 99);
    assert_int_equal(odd.result, -EINVAL);
}

TEST(a_value_cannot_add_a_header)
{
    AUTO_BUFFER struct buffer out = {0};
    http_append_header(&out, SLICE("a"), SLICE("1\r\nb: 2"));
    assert_string_equal(buffer_string(&out), "a: 1  b: 2\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(what_two_parsers_could_read_differently_is_refused),
        cmocka_unit_test(garbage_is_refused_before_its_line_ends),
        cmocka_unit_test(an_unknown_method_is_told_from_a_malformed_request),
        cmocka_unit_test(an_absolute_target_overrides_the_host),
        cmocka_unit_test(connection_names_headers_that_go_no_further),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(a_response_keeps_the_case_of_its_names_and_needs_no_reason),
        cmocka_unit_test(a_value_cannot_add_a_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
