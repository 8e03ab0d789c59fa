#include "unit.h"

#include "guard/passwords.h"

#define PASSWORD "pass:wörd"
#define APR1 "$apr1$rOs3sAlt$BIRK2iqU/gYlQekQOgScL1"

static int parse(const char *key, const char *value, struct passwords **ret, struct error *err)
{
    AUTO_JSON json_t *values = json_pack("{ss}", key, value);
    return passwords_parse(values, ret, err);
}

/* The hashes come from `openssl passwd` and Python's crypt and hashlib. */
TEST(test_every_kind_of_hash)
{
    static const char *const hashes[] = {
        APR1,
        "$2y$05$abcdefghijklmnopqrstuufCq7KSx/yTY1N2WBDUpQoHYqabOcAn2",
        "$1$salt$HnUQUEGBz8FTpzRqUtS5V.",
        "$5$salt$eewEtr0TLLAHriGGHgucNnFFZMdTKMiSanw/wxjnQsD",
        ("$6$rounds=1000$salt$OkFmqsSvxclyP9r6S13vRn0argug78WDvaY54/5owF/Y0CTriEDXysnGnzL6RnYBNQ7W"
         "CFJ4ykAau2N5YQ94k1"),
        "{SHA}NMfTLf4kql4x98PMVl16orqGin0=",
        "abwN6f4N.ifCY",
    };
    for (size_t i = 0; i < ARRAY_LEN(hashes); i++) {
        AUTO_FREE char *line = xasprintf("ann:%s", hashes[i]);
        struct passwords *passwords;
        struct error err;
        const char *hash;
        assert_int_equal(parse("auth", line, &passwords, &err), 0);
        assert_false(passwords_recall(passwords, SLICE("ann"), SLICE(PASSWORD), &hash));
        assert_true(password_matches(PASSWORD, hash));
        assert_false(password_matches("Pass:wörd", hash));
        assert_false(password_matches("", hash));
        passwords_free(passwords);
    }
    assert_true(password_matches("a password that is longer than two digests, 32 bytes",
                                 "$apr1$x$xRZZ3G6Yjlo24sKSc62fW1"));
    assert_false(password_matches("", "$apr1$"));
    assert_false(password_matches("", "$2y$05$"));
}

TEST(test_only_a_users_own_hash_is_remembered)
{
    struct passwords *passwords;
    struct error err;
    const char *hash;
    assert_int_equal(parse("htpasswd", "ann:" APR1 "\nbob:{PLAIN}open", &passwords, &err), 0);
    assert_true(passwords_recall(passwords, SLICE("bob"), SLICE("open"), &hash));

    assert_false(passwords_recall(passwords, SLICE("eve"), SLICE(PASSWORD), &hash));
    assert_string_equal(hash, APR1);
    passwords_remember(passwords, SLICE("eve"), SLICE(PASSWORD), APR1);
    passwords_remember(passwords, SLICE("bob"), SLICE(PASSWORD), APR1);
    passwords_remember(passwords, SLICE("ann"), SLICE(PASSWORD), "$apr1$one that was replaced");
    assert_false(passwords_recall(passwords, SLICE("eve"), SLICE(PASSWORD), &hash));
    assert_false(passwords_recall(passwords, SLICE("bob"), SLICE(PASSWORD), &hash));
    assert_false(passwords_recall(passwords, SLICE("ann"), SLICE(PASSWORD), &hash));

    passwords_remember(passwords, SLICE("ann"), SLICE(PASSWORD), APR1);
    assert_true(passwords_recall(passwords, SLICE("ann"), SLICE(PASSWORD), &hash));
    assert_false(passwords_recall(passwords, SLICE("ann"), SLICE(PASSWORD "\0more"), &hash));
    assert_null(hash);
    passwords_free(passwords);
}

TEST(test_the_keys_of_kubernetes_name_one_user)
{
    AUTO_JSON json_t *values = json_pack("{ss ss}", "username", "ann", "password", "open");
    struct passwords *passwords;
    struct error err;
    const char *hash;
    assert_int_equal(passwords_parse(values, &passwords, &err), 0);
    assert_true(passwords_recall(passwords, SLICE("ann"), SLICE("open"), &hash));
    assert_false(passwords_recall(passwords, SLICE("username"), SLICE("ann"), &hash));
    passwords_free(passwords);
}

TEST(test_what_cannot_be_used_is_named_but_not_quoted)
{
    static const char *const cases[][3] = {
        {"auth", "# users\nann:hunter2", "auth, line 2: expected NAME:HASH"},
        {"auth", "hunter2", "auth, line 1: expected NAME:HASH"},
        {"auth", "ann:_hunter2hunte", "expected NAME:HASH"},
        {"auth", "ann:$2y$15$hunter2", "cost may be at most 14"},
        {"auth", "ann:$6$rounds=999999999$hunter2", "at most 1000000 rounds"},
        {"users", "ann:$apr1$hunter2", "users is an htpasswd file, so its key must be auth"},
        {"username", "ann", "may be empty"},
        {"ann", "", "user ann: neither a name nor a password may be empty"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct passwords *passwords;
        struct error err;
        assert_int_equal(parse(cases[i][0], cases[i][1], &passwords, &err), -EINVAL);
        assert_contains(err.message, cases[i][2]);
        assert_null(strstr(err.message, "hunter2"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_kind_of_hash),
        cmocka_unit_test(test_only_a_users_own_hash_is_remembered),
        cmocka_unit_test(test_the_keys_of_kubernetes_name_one_user),
        cmocka_unit_test(test_what_cannot_be_used_is_named_but_not_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
