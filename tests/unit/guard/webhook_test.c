/* The signatures come from the Python libraries stripe, slack_sdk and standardwebhooks. */
#include "unit.h"

#include "base/clock.h"
#include "guard/webhook.h"

#define BODY "{\"test\": 2432232314}"
#define SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define TIME "1614265330"
#define TIME_MS 1614265330000

static void assert_signed(enum hmac_format format, const char *secret, struct http_header *headers,
                          size_t count)
{
    AUTO_JSON json_t *values = json_pack("{ss}", "secret", secret);
    struct webhook_secrets *secrets;
    struct error err;
    assert_int_equal(webhook_secrets_parse(values, format, &secrets, &err), 0);

    struct auth_rules rules = {.kind = AUTH_HMAC, .format = format, .tolerance_ms = MINUTE_MS};
    struct http_request request = {.headers = headers, .header_count = count};
    struct webhook_check *check;
    assert_int_equal(webhook_check_begin(&rules, secrets, &request, TIME_MS, &check, &err), 0);
    webhook_check_add(check, SLICE(BODY));
    assert_non_null(webhook_check_finish(check));
    webhook_check_free(check);
    webhook_secrets_free(secrets);
}

TEST(test_stripe)
{
    struct http_header header = {
        SLICE("stripe-signature"),
        SLICE("t=" TIME ",v1=2e37df5d4a028c51a7f3133d64ae1e300d2c2c900f1b1d49d4369ad2530f8964"),
    };
    assert_signed(HMAC_STRIPE, SECRET, &header, 1);
}

TEST(test_slack)
{
    struct http_header headers[] = {
        {SLICE("x-slack-request-timestamp"), SLICE(TIME)},
        {SLICE("x-slack-signature"),
         SLICE("v0=3493f721db088ee749ee4630fad6f3e0af9d6b8d459769d0d37f7bc12a577efa")},
    };
    assert_signed(HMAC_SLACK, "8f742231b10e8888", headers, ARRAY_LEN(headers));
}

TEST(test_standard_secrets_as_senders_show_them)
{
    static const struct {
        const char *secret, *signature;
    } cases[] = {
        {SECRET, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
        {"v1," SECRET, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
        {SECRET "AQ==", "v1,GaSbRjWwVwMUYf/F3qXtuOHDn+keceaSfhnsfsFL91s="},
        {SECRET "AQ", "v1,GaSbRjWwVwMUYf/F3qXtuOHDn+keceaSfhnsfsFL91s="},
        {SECRET "AQE", "v1,EzpLqBKad8OrGZhzfjqOGl3sdPCjtTHUcLJlSCz3Euk="},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct http_header headers[] = {
            {SLICE("webhook-id"), SLICE("msg_p5jXN8AQM9LWM0D4loKWxJek")},
            {SLICE("webhook-timestamp"), SLICE(TIME)},
            {SLICE("webhook-signature"), slice_of(cases[i].signature)},
        };
        assert_signed(HMAC_STANDARD, cases[i].secret, headers, ARRAY_LEN(headers));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stripe),
        cmocka_unit_test(test_slack),
        cmocka_unit_test(test_standard_secrets_as_senders_show_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
