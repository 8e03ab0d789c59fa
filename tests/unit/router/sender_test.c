#include "unit.h"

#include "model/settings.h"
#include "router/sender.h"

/* lines has "name:value" for each header, with a newline between them. */
static void assert_sender(const char *peer, const char *lines, const char *expected)
{
    struct http_header headers[8];
    struct http_request request = {
        .peer = slice_of(peer), .host = SLICE("own"), .headers = headers};
    for (struct slice rest = slice_of(lines); rest.length;) {
        struct slice value = slice_split(&rest, '\n'), name = slice_split(&value, ':');
        headers[request.header_count++] = (struct http_header){name, value};
    }
    AUTO_JSON json_t *setting = json_pack("[sss]", "127.0.0.1", "10.16.0.0/12", "fd00::/8");
    AUTO_FREE struct proxies *proxies = proxies_new(setting);

    struct sender sender = sender_of(proxies, &request);
    AUTO_FREE char *found = xasprintf("%.*s %s://%.*s", SLICE_ARGS(sender.address),
                                      sender.secure ? "https" : "http", SLICE_ARGS(sender.host));
    assert_string_equal(found, expected);
}

#define PROXY "127.0.0.1"
#define CLAIMS "x-forwarded-for:192.0.2.1\nx-forwarded-proto:https\nx-forwarded-host:shop"

TEST(test_only_the_networks_that_are_named_are_believed)
{
    assert_sender("10.16.0.0", CLAIMS, "192.0.2.1 https://shop");
    assert_sender("10.31.255.255", CLAIMS, "192.0.2.1 https://shop");
    assert_sender("fd12::1", CLAIMS, "192.0.2.1 https://shop");
    assert_sender("10.15.255.255", CLAIMS, "10.15.255.255 http://own");
    assert_sender("10.32.0.0", CLAIMS, "10.32.0.0 http://own");
    assert_sender("::a10:1", CLAIMS, "::a10:1 http://own");
    assert_sender("", CLAIMS, " http://own");
    assert_sender("127.0.0.2", "forwarded:for=192.0.2.1;proto=https", "127.0.0.2 http://own");
}

TEST(test_the_list_is_believed_as_far_as_proxies_wrote_it)
{
    assert_sender(PROXY, "", PROXY " http://own");
    assert_sender(PROXY, "x-forwarded-for:10.16.0.9, 192.0.2.1,10.16.0.1", "192.0.2.1 http://own");
    assert_sender(PROXY,
                  "x-forwarded-for:192.0.2.9\na:b\nx-forwarded-for:192.0.2.1:4711\n"
                  "x-forwarded-for:fd00::1",
                  "192.0.2.1 http://own");
    assert_sender(PROXY, "x-forwarded-for:10.16.0.2, 10.16.0.1", "10.16.0.2 http://own");
    assert_sender(PROXY, "x-forwarded-for:192.0.2.9, unknown, 10.16.0.1", "10.16.0.1 http://own");
    assert_sender(PROXY, "x-forwarded-for:[2001:db8::1]:80", "2001:db8::1 http://own");
    assert_sender(PROXY, "x-forwarded-proto:https, http\nx-forwarded-host:a b",
                  PROXY " http://own");
}

TEST(test_forwarded)
{
    assert_sender(PROXY, "forwarded:for=192.0.2.9;host=forged, For=\"192.0.2.1:80\"; proto=https",
                  "192.0.2.1 https://own");
    assert_sender(PROXY,
                  "forwarded:for=\"[2001:db8::1]\";host=\"shop:8443\";proto=https\n"
                  "forwarded:for=10.16.0.1;host=inner;proto=http",
                  "2001:db8::1 https://shop:8443");
    assert_sender(PROXY, "forwarded:for=192.0.2.9;a=\", for=192.0.2.1", "192.0.2.1 http://own");
    assert_sender(PROXY, "forwarded:for=192.0.2.9, for=_hidden;proto=https", PROXY " https://own");
}

TEST(test_the_two_conventions_are_never_mixed)
{
    assert_sender(PROXY, "forwarded:for=192.0.2.9;proto=https\nx-forwarded-for:192.0.2.1",
                  "192.0.2.1 http://own");
    assert_sender(PROXY, "forwarded:for=192.0.2.1\nx-forwarded-host:forged",
                  "192.0.2.1 http://own");
}

TEST(test_the_setting_takes_only_addresses)
{
    static const char *const wrong[] = {
        "proxy.example.com", "10.0.0.0/33", "10.0.0.0/", "::/129", "10.0.0", "*", ""};
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
        AUTO_JSON json_t *document = json_pack("{s[s]}", "trustedProxies", wrong[i]);
        struct settings settings;
        struct error err;
        assert_int_equal(settings_from_json(document, &settings, &err), -EINVAL);
        assert_contains(err.message, "trustedProxies.0: must be an IP address");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_networks_that_are_named_are_believed),
        cmocka_unit_test(test_the_list_is_believed_as_far_as_proxies_wrote_it),
        cmocka_unit_test(test_forwarded),
        cmocka_unit_test(test_the_two_conventions_are_never_mixed),
        cmocka_unit_test(test_the_setting_takes_only_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
