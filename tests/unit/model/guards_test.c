#include "unit.h"

#include "model/guards.h"
#include "model/yaml.h"

/* Only the numbers in *ret last. */
static int parse(const char *config, const char *secret, struct guards *ret, struct fault *fault)
{
    AUTO_FREE char *text = xasprintf("{config: {%s}, secret: %s}", config, secret);
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (yaml_read("test", slice_of(text), &file, &err) < 0)
        fail_msg("%s", err.message);
    return guards_parse(file.documents[0].value, ret, fault);
}

static struct guards accepted(const char *config)
{
    struct guards guards;
    struct fault fault;
    if (parse(config, "null", &guards, &fault) < 0)
        fail_msg("%s: %s", config, fault.error.message);
    return guards;
}

static void assert_refused(const char *config, const char *complaint)
{
    struct guards guards;
    struct fault fault;
    if (parse(config, strstr(config, "auth:") ? "s" : "null", &guards, &fault) == 0)
        fail_msg("%s was accepted", config);
    assert_contains(fault.error.message, complaint);
}

TEST(test_limits)
{
    struct guards none = accepted("path: /a");
    assert_false(guards_are_any(&none));
    assert_int_equal(accepted("maxBody: 1Mi").max_body, MIB);
    assert_int_equal(accepted("rateLimit: 10/s").rate.period_ms, 1000);
    assert_int_equal(accepted("rateLimit: 10/1h30m").rate.period_ms, 5400000);
    assert_int_equal(accepted("rateLimit: 10/m").rate.burst, 10);

    static const char *const wrong[] = {"10",   "0/s",    "-1/s", "/s",       "10/",
                                        "10/0", "10/1ms", "1/2d", "10/month", "1000001/s"};
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
        AUTO_FREE char *config = xasprintf("rateLimit: '%s'", wrong[i]);
        assert_refused(config, "config.rateLimit: must be");
    }
    assert_refused("rateLimit: 10/s, rateBurst: 0", "rateBurst: must be from 1");
    assert_refused("rateLimit: 10/s, rateBy: user", "cannot be user without auth");
    assert_refused("maxBody: big", "maxBody: must be a size");
    assert_refused("maxBody: '0'", "maxBody: must be a size above 0");
}

TEST(test_origins)
{
    accepted("corsOrigins: ['*', 'https://*.example.com', 'http://[::1]:3000', 'app://localhost']");

    static const char *const wrong[] = {
        "example.com",
        "null",
        "https://example.com/",
        "https://",
        "https://example.com:443",
        "https://*",
        "https://*example.com",
        "https://a.*.example.com",
        "*://example.com",
        "https://example.com:*",
        "https://ann@example.com",
    };
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
        AUTO_FREE char *config = xasprintf("corsOrigins: ['%s']", wrong[i]);
        assert_refused(config, "is not an origin");
    }
    assert_refused("corsOrigins: ['*'], corsCredentials: true", "would let every site act");
    assert_refused("corsOrigins: ['*'], corsMethods: [FETCH]", "\"FETCH\" is not an HTTP method");
    assert_refused("corsOrigins: ['*'], corsHeaders: ['a b']", "is not a header's name");
}

TEST(test_keys_come_over_tls_or_from_this_machine)
{
#define JWKS(url) "auth: jwt, jwtAudience: [a], jwksUrl: '" url "'"
    accepted(JWKS("https://example.com"));
    accepted(JWKS("http://127.0.0.1:8000/keys?a=b"));
    accepted(JWKS("http://[::1]/keys"));
    assert_refused(JWKS("http://example.com/keys"), "must start with https://");
    assert_refused(JWKS("http://127.0.0.1.example.com/"), "must start with https://");
    assert_refused(JWKS("ftp://localhost/keys"), "must start with https://");
    assert_refused(JWKS("http://localhost:1@example.com/"), "must be a URL");
    assert_refused(JWKS("example.com/keys"), "must be a URL");
    assert_refused(JWKS(""), "must be a URL");
    assert_refused("auth: jwt, jwksUrl: 'https://example.com'", "jwtAudience: is required");
}

TEST(test_a_key_that_would_do_nothing_is_refused)
{
    assert_refused("rateBy: route", "rateBy: has no effect without rateLimit");
    assert_refused("corsCredentials: true", "has no effect without corsOrigins");
    assert_refused("jwksUrl: 'https://example.com'", "jwksUrl: has no effect without auth=jwt");
    assert_refused("hmacFormat: github", "has no effect without auth=hmac");
    assert_refused("auth: basic, authHeader: X-A", "authHeader: has no effect");
    assert_refused("auth: basic, authParameter: a", "authParameter: has no effect");
    assert_refused("auth: hmac, hmacFormat: github, hmacTolerance: 1m", "that signs the time");
    assert_refused("auth: hmac", "hmacFormat: is required");
    assert_refused("auth: hmac, hmacFormat: hex", "authHeader: is required");
    assert_refused("auth: apiKey, authHeader: 'X A'", "authHeader: must be a header's name");
    assert_refused("auth: digest", "config.auth: must be");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_origins),
        cmocka_unit_test(test_keys_come_over_tls_or_from_this_machine),
        cmocka_unit_test(test_a_key_that_would_do_nothing_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
