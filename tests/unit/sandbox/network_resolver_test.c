#include "sandbox/network_resolver.h"

#include "unit.h"

static void assert_adapts(const char *text, bool has_ipv6, const char *expected)
{
    AUTO_RANGES struct ip_ranges unreachable = {0};
    ip_ranges_add(&unreachable, ip_range_of("127.0.0.0/8"));
    ip_ranges_add(&unreachable, ip_range_of("fe80::/10"));

    struct resolver resolver = resolver_adapt(slice_of(text), &unreachable, has_ipv6);
    assert_string_equal(buffer_string(&resolver.text), expected);
    assert_int_equal(resolver.differs, strcmp(text, expected) != 0);
    for (int version = 0; version < IP_VERSION_COUNT; version++)
        assert_int_equal(resolver.forwards[version],
                         strstr(expected, ip_plans[version].resolver) != NULL);
    buffer_release(&resolver.text);
}

TEST(test_servers_within_reach_stay)
{
    const char *text = "# nameserver 127.0.0.1\nnameserver 128.0.0.1\nnameserver fec0::1\n";
    assert_adapts(text, true, text);
}

TEST(test_the_first_of_each_version_is_forwarded)
{
    assert_adapts("search a\nnameserver 127.0.0.53\nnameserver fe80::1%wlan0", true,
                  "search a\nnameserver 192.0.0.3\nnameserver fd6b:616f:6e00::3\noptions edns0\n");
}

TEST(test_those_that_pasta_cannot_forward_to_are_left_out)
{
    assert_adapts("nameserver 192.0.2.1\nnameserver 127.0.0.1\nnameserver fe80::1\n", false,
                  "nameserver 192.0.2.1\noptions edns0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_servers_within_reach_stay),
        cmocka_unit_test(test_the_first_of_each_version_is_forwarded),
        cmocka_unit_test(test_those_that_pasta_cannot_forward_to_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
