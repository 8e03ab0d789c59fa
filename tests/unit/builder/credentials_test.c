#include "builder/credentials.h"

#include "base/buffer.h"
#include "unit.h"

static void collect(struct slice credential, void *arg)
{
    buffer_printf(arg, "[%.*s]", SLICE_ARGS(credential));
}

TEST(each_tools_way_of_writing_one_is_known)
{
    static const struct {
        const char *text, *credential;
    } cases[] = {
        {"index-url = https://ci:p%40ss@host/simple", "[p%40ss]"},
        {"index-url = https://ci:p%40ss@host/simple", "[p@ss]"},
        {"index-url = https://ci:p%40ss@host/simple", "[Y2k6cEBzcw==]"},
        {"https://a.test,https://lone-token@b.test|direct", "[lone-token]"},
        {"//host:8080/:_authToken=abc==\r\n", "[abc==]"},
        {"[registry]\ntoken = \"a b\" # mine", "[a b]"},
        {"BUNDLE_GEMS__TEST: \"me:word==\"", "[word==]"},
        {"<server><id>a</id><password> word </password></server>", "[word]"},
        {"-Xmx1g -Dhttps.proxyPassword=word -Da=b", "[word]"},
        {"machine host login me password word", "[word]"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_BUFFER struct buffer found = {0};
        credentials_find(slice_of(cases[i].text), collect, &found);
        assert_contains(buffer_string(&found), cases[i].credential);
    }
}

TEST(prose_comments_and_placeholders_are_none)
{
    static const char text[] = "registry=https://host/@scope/a\n"
                               "# token = example\n"
                               "the password: whatever you like\n"
                               "token_file=/etc/token\n"
                               "<!-- <password>example</password> -->\n"
                               "<password>${env.PASSWORD}</password>\n"
                               "BUNDLE_BUILD__NOKOGIRI: --use-system-libraries\n"
                               "key=\n://\n<";
    AUTO_BUFFER struct buffer found = {0};
    credentials_find(SLICE(""), collect, &found);
    credentials_find(slice_of(text), collect, &found);
    assert_string_equal(buffer_string(&found), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_tools_way_of_writing_one_is_known),
        cmocka_unit_test(prose_comments_and_placeholders_are_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
