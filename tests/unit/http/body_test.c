#include "http/body.h"

#include "unit.h"

/* Returns what is left after the body, "unfinished" or "refused". */
static const char *decode(struct http_body_reader reader, const char *text, size_t size,
                          struct buffer *out)
{
    struct slice rest = slice_of(text);
    while (rest.length && !http_body_is_done(&reader)) {
        size_t length = MIN(size, rest.length);
        struct slice piece = {rest.data, length}, data;
        struct error err;
        if (http_body_read(&reader, &piece, &data, &err) < 0)
            return "refused";
        buffer_append(out, data);
        rest = slice_skip(rest, length - piece.length);
    }
    return http_body_is_done(&reader) ? rest.data : "unfinished";
}

static const char *decode_chunks(const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    return decode(http_body_start(HTTP_FRAMED_BY_CHUNKS, 0), text, SIZE_MAX, &out);
}

TEST(chunks_read_the_same_in_pieces_of_any_size)
{
    const char *text =
        "2\r\nab\r\n00A ;x=\"y\"\r\n0\r\n\r\n56789\r\n0;z\r\nSum: 1\r\nB: 2\r\n\r\nnext";
    for (size_t size = 1; size <= strlen(text); size++) {
        AUTO_BUFFER struct buffer out = {0};
        const char *rest = decode(http_body_start(HTTP_FRAMED_BY_CHUNKS, 0), text, size, &out);
        assert_string_equal(rest, "next");
        assert_string_equal(buffer_string(&out), "ab0\r\n\r\n56789");
    }
}

TEST(a_length_takes_exactly_that_much)
{
    AUTO_BUFFER struct buffer out = {0};
    assert_string_equal(decode(http_body_start(HTTP_FRAMED_BY_LENGTH, 3), "abcd", 2, &out), "d");
    assert_string_equal(buffer_string(&out), "abc");
    assert_string_equal(decode(http_body_start(HTTP_FRAMED_BY_LENGTH, 0), "a", 2, &out), "a");
    assert_string_equal(decode(http_body_start(HTTP_FRAMED_BY_CLOSE, 0), "a", 2, &out),
                        "unfinished");
}

TEST(malformed_chunks_are_refused)
{
    const char *bodies[] = {
        "\r\n",     "x\r\n",       "-1\r\n",      "0x1\r\n",
        " 1\r\n",   "1 \r\n",      "1 1\r\n",     "1\na\r\n",
        "1\ra\r\n", "1\r\nab\r\n", "1\r\na\n",    "1;a\nb\r\n",
        "0\r\n\n",  "0\r\n a\r\n", "0\r\na: b\n", "8000000000000000\r\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(bodies); i++)
        if (strcmp(decode_chunks(bodies[i]), "refused") != 0)
            fail_msg("accepted: %s", bodies[i]);
    assert_string_equal(decode_chunks("0\r\na : b\r\n\r\n"), "refused");
    assert_string_equal(decode_chunks("0\r\nGET / HTTP/1.1\r\n\r\n"), "refused");
    assert_string_equal(decode_chunks("7fffffffffffffff\r\nabc"), "unfinished");
}

TEST(framing_cannot_outgrow_its_data_but_tiny_chunks_are_fine)
{
    AUTO_BUFFER struct buffer tiny = {0}, padded = {0};
    for (int i = 0; i < 20000; i++) {
        buffer_append(&tiny, SLICE("1\r\na\r\n"));
        buffer_printf(&padded, "1;%0100d\r\na\r\n", 0);
    }
    buffer_append(&tiny, SLICE("0\r\n\r\n"));
    assert_string_equal(decode_chunks(buffer_string(&tiny)), "");
    assert_string_equal(decode_chunks(buffer_string(&padded)), "refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_read_the_same_in_pieces_of_any_size),
        cmocka_unit_test(a_length_takes_exactly_that_much),
        cmocka_unit_test(malformed_chunks_are_refused),
        cmocka_unit_test(framing_cannot_outgrow_its_data_but_tiny_chunks_are_fine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
