#include "unit.h"

#include "model/event.h"

static struct error err;

TEST(any_header_is_kept_in_a_form_that_is_safe_to_send)
{
    AUTO_EVENT struct event event = {0};
    event_add_header(&event, SLICE("Trace-Id"), SLICE("é: 1"));
    event_add_header(&event, SLICE("a b\r\n"), SLICE("x\r\ny\xff"));
    event_add_header(&event, SLICE("Content-Length"), SLICE("9"));
    event_add_header(&event, SLICE("kaon-attempt"), SLICE(""));
    event_add_header(&event, SLICE("CE-ID"), SLICE("a%20b"));
    assert_string_equal(buffer_string(&event.headers), "trace-id: é: 1\r\n"
                                                       "x-message-a%20b%0d%0a: x%0D%0Ay%FF\r\n"
                                                       "x-message-content-length: 9\r\n"
                                                       "x-message-kaon-attempt: \r\n");
    assert_string_equal(event.id, "a b");
    assert_true(slice_equal(event_header(&event, SLICE("trace-id")), SLICE("é: 1")));
}

TEST(an_offered_attribute_gives_way_to_the_senders)
{
    AUTO_EVENT struct event event = {0};
    event_add_header(&event, SLICE("ce-type"), SLICE("order"));
    event_offer_attribute(&event, "type", SLICE("kaon.kafka"));
    event_offer_attribute(&event, "source", SLICE("/a b"));
    assert_string_equal(buffer_string(&event.headers), "ce-type: order\r\nce-source: /a%20b\r\n");
}

TEST(every_byte_survives_json)
{
    AUTO_EVENT struct event event = {.id = xstrdup("7"), .method = xstrdup("PUT")};
    for (int byte = 0; byte < 256; byte++)
        buffer_append_byte(&event.body, (char)byte);
    buffer_append(&event.key, SLICE("clé"));
    event_add_header(&event, SLICE("a"), SLICE("1"));
    event_add_header(&event, SLICE("a"), SLICE("2"));

    AUTO_JSON json_t *document = event_to_json(&event);
    assert_string_equal(json_text_at(document, "key", ""), "clé");
    AUTO_EVENT struct event copy = {0};
    assert_int_equal(event_from_json(document, &copy, &err), 0);
    assert_true(slice_equal(buffer_slice(&copy.body), buffer_slice(&event.body)));
    assert_string_equal(buffer_string(&copy.headers), "a: 1\r\na: 2\r\n");
    assert_string_equal(copy.method, "PUT");
}

TEST(a_large_body_of_zeros_grows_by_only_a_third)
{
    AUTO_EVENT struct event event = {0};
    while (event.body.length < 9 * MIB)
        buffer_append(&event.body, SLICE("\0\0\0\0\0\0\0\0"));

    AUTO_JSON json_t *document = event_to_json(&event);
    assert_null(json_object_get(document, "body"));
    assert_int_equal(json_string_length(json_object_get(document, "bodyBase64")), 12 * MIB);
}

TEST(a_malformed_event_is_refused_with_its_field)
{
    static const char *const cases[][2] = {
        {"{\"path\": \"/a HTTP/1.1\"}", "path"},   {"{\"method\": \"GET /\"}", "method"},
        {"{\"headers\": [[\"a\"]]}", "headers.0"}, {"{\"body\": {}}", "body must be text"},
        {"{\"bodyBase64\": \"!\"}", "bodyBase64"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *document = json_loads(cases[i][0], 0, NULL);
        struct event event = {0};
        assert_int_equal(event_from_json(document, &event, &err), -EINVAL);
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_header_is_kept_in_a_form_that_is_safe_to_send),
        cmocka_unit_test(an_offered_attribute_gives_way_to_the_senders),
        cmocka_unit_test(every_byte_survives_json),
        cmocka_unit_test(a_large_body_of_zeros_grows_by_only_a_third),
        cmocka_unit_test(a_malformed_event_is_refused_with_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
