#include "unit.h"

#include "guard/cors.h"

static bool allows(const char *pattern, const char *origin)
{
    AUTO_JSON json_t *origins = json_pack("[s]", pattern);
    return cors_allows_origin(&(struct cors_rules){.origins = origins}, slice_of(origin));
}

TEST(test_an_origin_matches_whole)
{
    assert_true(allows("https://App.example.com", "https://app.example.com"));
    assert_false(allows("https://app.example.com", "http://app.example.com"));
    assert_false(allows("https://app.example.com", "https://app.example.com:8443"));
    assert_false(allows("https://app.example.com", "https://app.example.com.example.net"));
    assert_false(allows("https://app.example.com", "null"));
    assert_false(allows("https://app.example.com", ""));
    assert_true(allows("*", "null"));
    assert_true(allows("*", "http://[::1]:3000"));
}

TEST(test_a_star_stands_only_for_subdomains)
{
    static const char *const others[] = {
        "https://example.com",
        "https://.example.com",
        "https://notexample.com",
        "http://a.example.com",
        "https://a.example.com:8443",
        "https://a.example.com.example.net",
        "https://example.net/.example.com",
        "https://example.net:1.example.com",
    };
    assert_true(allows("https://*.example.com", "https://a.example.com"));
    assert_true(allows("https://*.example.com", "https://pr-7.b.example.com"));
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_false(allows("https://*.example.com", others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_origin_matches_whole),
        cmocka_unit_test(test_a_star_stands_only_for_subdomains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
