#include "model/image.h"

#include "unit.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(test_references_as_people_write_them)
{
    static const char *const references[] = {
        "bill",
        "bill:V1.2_rc-3",
        "shop/bill",
        "localhost:5000/bill",
        "Registry.example.com:5000/a_b/c--d/bill:1",
        "[2001:db8::1]:5000/bill",
        ("bill@sha256:" HEX),
        ("example.com/bill:1@sha256:" HEX),
    };
    for (size_t i = 0; i < ARRAY_LEN(references); i++) {
        struct error err;
        assert_int_equal(image_check_reference(references[i], &err), 0);
        assert_true(slice_equal(image_short_name(references[i]), SLICE("bill")));
    }
}

TEST(test_what_is_no_reference)
{
    static const char *const texts[] = {
        "",           "Bill",          "bill ",          "bill\nport 1",
        "-bill",      "bill.",         "/bill",          "bill/",
        "shop//bill", "a/Shop/bill",   "host:port/bill", "bill:",
        "bill:-1",    "bill:1:2",      "bill@",          "bill@sha256:0123",
        ":1",         "http://a/bill",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct error err;
        assert_int_equal(image_check_reference(texts[i], &err), -EINVAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_references_as_people_write_them),
        cmocka_unit_test(test_what_is_no_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
