#include "builder/secrecy.h"

#include "base/fs.h"
#include "bundle/bundle.h"
#include "unit.h"

static bool is_refused(const struct secrecy *secrecy, const char *text)
{
    struct error err;
    AUTO_CLOSE int bundle = -1;
    assert_int_equal(fs_open_temporary(NULL, &bundle, &err), 0);
    assert_int_equal(bundle_pack_text("file", slice_of(text), bundle, &err), 0);
    return secrecy_check_bundle(secrecy, bundle, &err) == -EPERM;
}

static bool is_masked(const struct secrecy *secrecy, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    secrecy_mask(secrecy, slice_of(text), &out);
    return strstr(buffer_string(&out), "***");
}

TEST(only_a_value_that_cannot_be_there_by_chance_is_refused)
{
    static const struct {
        const char *key, *value, *seen;
        bool masked, refused;
    } cases[] = {
        {"TOKEN", "hunter22\n", "hunter22", true, true},
        {"TOKEN", "supersecret", "supersecret", true, true},
        {"PASSWORD", "password", "password", true, false},
        {"PIN", "1234", "1234", true, false},
        {"DEBUG", "1", "1", false, false},
        {"DEBUG", "true", "true", false, false},
        {"LICENSE", "0123-4567-89ab", "0123-4567-89ab", true, true},
        {"NODE_ENV", "production", "production", true, false},
        {"PIP_TRUSTED_HOST", "packages.corp.test", "packages.corp.test", true, false},
        {"INDEX", "https://corp.test/simple", "https://corp.test/simple", true, false},
        {"INDEX", "https://ci:hunter22@corp.test", "hunter22", true, true},
        {"INDEX", "https://ci:hunter22@corp.test", "https://corp.test", false, false},
        {".npmrc", "fund=false\n//corp.test/:_authToken=hunter22", "hunter22", true, true},
        {"id", "-----BEGIN KEY-----\nAAAA1111\n", "-----BEGIN KEY-----", true, false},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        CLEANUP(secrecy_release) struct secrecy secrecy = {0};
        secrecy_add_secret(&secrecy, "a secret", cases[i].key, slice_of(cases[i].value));
        if (is_masked(&secrecy, cases[i].seen) != cases[i].masked ||
            is_refused(&secrecy, cases[i].seen) != cases[i].refused)
            fail_msg("%s=%s, seen as %s", cases[i].key, cases[i].value, cases[i].seen);
    }
}

TEST(of_a_setting_only_the_credential_is_hidden)
{
    CLEANUP(secrecy_release) struct secrecy secrecy = {0};
    secrecy_add_setting(&secrecy, "", "GOPROXY", SLICE("https://corp.test/go"));
    secrecy_add_setting(&secrecy, "", "BUNDLE_CORP__TEST", SLICE("ci:hunter22"));
    assert_false(is_masked(&secrecy, "https://corp.test/go"));
    assert_true(is_masked(&secrecy, "hunter22"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_value_that_cannot_be_there_by_chance_is_refused),
        cmocka_unit_test(of_a_setting_only_the_credential_is_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
