#include "unit.h"

#include "triggers/delivery/envelope.h"

TEST(a_missing_content_type_is_told_from_the_body)
{
    const struct {
        struct slice body;
        const char *type;
    } cases[] = {
        {SLICE(" {\"a\": 123456789012345678901234567890}\r\n"), "application/json"},
        {SLICE("[1]"), "application/json"},
        {SLICE("[INFO] started"), "text/plain; charset=utf-8"},
        {SLICE("42"), "text/plain; charset=utf-8"},
        {SLICE("a\0b"), "application/octet-stream"},
        {SLICE("\xff"), "application/octet-stream"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_EVENT struct event event = {0};
        buffer_append(&event.body, cases[i].body);
        envelope_complete(&event, "shop", "orders", "kafka");
        assert_true(
            slice_equal(event_header(&event, SLICE("content-type")), slice_of(cases[i].type)));
    }
}

TEST(a_senders_text_cannot_add_a_header)
{
    AUTO_EVENT struct event event = {.id = xstrdup("1\r\nx: y"), .topic = xstrdup("a b\n")};
    buffer_append(&event.key, SLICE("\0\xff%"));
    AUTO_BUFFER struct buffer head = {0};
    envelope_address(&event, &(struct addressee){"shop", "bill@2", "orders", 3, 40}, &head);
    assert_string_equal(buffer_string(&head),
                        "POST /v1/namespaces/shop/functions/bill@2/invoke HTTP/1.1\r\n"
                        "ce-id: 1%0D%0Ax:%20y\r\n"
                        "kaon-topic: a%20b%0A\r\n"
                        "kaon-key: %00%FF%25\r\n"
                        "kaon-trigger: orders\r\n"
                        "kaon-attempt: 3\r\n"
                        "kaon-lag: 40\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_content_type_is_told_from_the_body),
        cmocka_unit_test(a_senders_text_cannot_add_a_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
