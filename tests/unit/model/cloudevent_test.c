#include "model/cloudevent.h"

#include "unit.h"

#define REQUIRED "\"specversion\":\"1.0\",\"id\":\"7\",\"source\":\"/shop\",\"type\":\"sold\""
#define REQUIRED_HEADERS "ce-specversion: 1.0\r\nce-source: /shop\r\nce-type: sold\r\n"
#define EXACT_JSON "{\"n\": [123456789012345678901234567890, 0.30000000000000004, \"\\u0000\"]}"

static struct event event_of(const char *content_type, const char *body)
{
    struct event event = {0};
    event_add_header(&event, SLICE("content-type"), slice_of(content_type));
    buffer_append(&event.body, slice_of(body));
    return event;
}

static void assert_unwraps(const char *structured, const char *headers, const char *body)
{
    AUTO_EVENT struct event event =
        event_of("Application/CloudEvents+JSON; charset=utf-8", structured);
    event_add_header(&event, SLICE("ce-type"), SLICE("outdated"));
    event_add_header(&event, SLICE("ce-id"), SLICE("outdated"));
    struct error err;
    if (cloudevent_unwrap(&event, &err) < 0)
        fail_msg("%s: %s", structured, err.message);
    assert_string_equal(event.id, "7");
    assert_string_equal(buffer_string(&event.headers), headers);
    assert_string_equal(buffer_string(&event.body), body);
}

TEST(test_json_data_is_passed_on_as_written)
{
    const char *headers = REQUIRED_HEADERS "content-type: application/json\r\n";
    assert_unwraps("\xef\xbb\xbf{\r\n\"data\" : " EXACT_JSON " , " REQUIRED "}\r\n", headers,
                   EXACT_JSON);
    assert_unwraps("{" REQUIRED ",\"data\":\"h\xc3\xa9\"}", headers, "\"h\xc3\xa9\"");
    assert_unwraps("{" REQUIRED ",\"data\":12}", headers, "12");
    assert_unwraps("{" REQUIRED ",\"data\":null}", headers, "null");
}

TEST(test_other_data)
{
    assert_unwraps("{" REQUIRED "}", REQUIRED_HEADERS, "");
    assert_unwraps("{" REQUIRED ",\"data\":null,\"data_base64\":\"/w==\"}", REQUIRED_HEADERS,
                   "\xff");
    assert_unwraps("{" REQUIRED ",\"datacontenttype\":\"text/xml\",\"data\":\"<a b=\\\"c\\\"/>\"}",
                   REQUIRED_HEADERS "content-type: text/xml\r\n", "<a b=\"c\"/>");
}

TEST(test_extensions_of_any_type_become_text)
{
    assert_unwraps("{" REQUIRED ",\"n\":18446744073709551616,\"Ok\":true,\"none\":null,"
                   "\"list\":[1,\"a\"],\"subject\":\"a\\r\\nb: \xc3\xa9\"}",
                   REQUIRED_HEADERS "ce-n: 18446744073709551616\r\nce-ok: true\r\n"
                                    "ce-list: [1,%22a%22]\r\nce-subject: a%0D%0Ab:%20%C3%A9\r\n",
                   "");
}

static void assert_refused(const char *structured, const char *reason)
{
    AUTO_EVENT struct event event = event_of(CLOUDEVENT_MEDIA_TYPE, structured);
    struct error err;
    assert_int_equal(cloudevent_unwrap(&event, &err), -EINVAL);
    assert_contains(err.message, reason);
    assert_string_equal(buffer_string(&event.body), structured);
    assert_string_equal(buffer_string(&event.headers),
                        "content-type: " CLOUDEVENT_MEDIA_TYPE "\r\n");
}

TEST(test_a_malformed_event_is_refused_and_kept)
{
    assert_refused("", "must be a JSON object");
    assert_refused("[]", "must be a JSON object");
    assert_refused("{", "invalid JSON after byte 1");
    assert_refused("{" REQUIRED ",}", "invalid JSON");
    assert_refused("{" REQUIRED "} x", "invalid JSON");
    assert_refused("{" REQUIRED ",\"data\":[1,}", "invalid JSON");
    assert_refused("{}", "specversion is required");
    assert_refused("{\"specversion\":\"1.0\",\"id\":\"\"}", "id is required");
    assert_refused("{\"specversion\":\"0.3\",\"id\":\"7\",\"source\":\"s\",\"type\":\"t\"}",
                   "specversion must be 1.0");
    assert_refused("{" REQUIRED ",\"ID\":\"8\"}", "id is given twice");
    assert_refused("{" REQUIRED ",\"a: b\":1}", "letters and digits");
    assert_refused("{" REQUIRED ",\"a\":\"\\u0000\"}", "a must not hold a NUL");
    assert_refused("{" REQUIRED ",\"data\":1,\"data_base64\":\"\"}", "not both");
    assert_refused("{" REQUIRED ",\"data_base64\":\"?\"}", "must be base64");

    AUTO_BUFFER struct buffer many = {0};
    buffer_append(&many, SLICE("{" REQUIRED));
    for (int i = 0; i < 100; i++)
        buffer_printf(&many, ",\"a%d\":1", i);
    assert_refused(buffer_string(&many), "48 attributes at most");
}

TEST(test_other_events_are_left_alone)
{
    AUTO_EVENT struct event event = event_of(CLOUDEVENT_BATCH_MEDIA_TYPE, "[]");
    struct error err;
    assert_int_equal(cloudevent_unwrap(&event, &err), 0);
    assert_string_equal(buffer_string(&event.body), "[]");
}

static void assert_wraps(const char *content_type, const char *body, const char *data)
{
    AUTO_EVENT struct event event = event_of(content_type, body);
    event_offer_attribute(&event, "id", SLICE("7"));
    event_offer_attribute(&event, "subject", SLICE("a b"));
    event_offer_attribute(&event, "data", SLICE("forged"));
    event_add_header(&event, SLICE("accept"), SLICE("*/*"));

    AUTO_BUFFER struct buffer text = {0};
    cloudevent_append(&text, &event);
    AUTO_FREE char *expected = xasprintf(
        "{\"specversion\":\"1.0\",\"id\":\"7\",\"datacontenttype\":\"%s\",\"subject\":\"a b\"%s}",
        content_type, data);
    assert_string_equal(buffer_string(&text), expected);
}

TEST(test_wrapping)
{
    assert_wraps("application/ld+json", EXACT_JSON, ",\"data\":" EXACT_JSON);
    assert_wraps("application/json", "1,\"id\":2", ",\"data_base64\":\"MSwiaWQiOjI=\"");
    assert_wraps("application/json", "", "");
    assert_wraps("text/plain", "[\"a\"]", ",\"data\":\"[\\\"a\\\"]\"");
    assert_wraps("text/plain", "\xff", ",\"data_base64\":\"/w==\"");
    assert_wraps("image/png", "a", ",\"data_base64\":\"YQ==\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_json_data_is_passed_on_as_written),
        cmocka_unit_test(test_other_data),
        cmocka_unit_test(test_extensions_of_any_type_become_text),
        cmocka_unit_test(test_a_malformed_event_is_refused_and_kept),
        cmocka_unit_test(test_other_events_are_left_alone),
        cmocka_unit_test(test_wrapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
