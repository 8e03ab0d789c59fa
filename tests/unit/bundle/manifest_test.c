#include "bundle/manifest.h"

#include "base/text.h"
#include "unit.h"

static struct manifest_key key_from(unsigned char fill)
{
    unsigned char seed[MANIFEST_SEED_SIZE];
    memset(seed, fill, sizeof seed);
    struct manifest_key key;
    manifest_key_from_seed(seed, &key);
    return key;
}

static const struct manifest example = {"shop",      "uid",          3,      "python",
                                        "sha256:ab", "main.handler", "event"};

/* Signs one manifest with key 1 and checks it as another, for someone who trusts the given key. */
static int sign_and_verify(const struct manifest *made, const struct manifest *expected,
                           unsigned char trusted, struct error *err)
{
    struct manifest_key ours = key_from(1), theirs = key_from(trusted);
    AUTO_JSON json_t *signatures = json_pack("[o]", manifest_sign(made, &ours));
    AUTO_JSON json_t *keys = json_pack("[o]", manifest_key_publish(&theirs));
    return manifest_verify(expected, signatures, keys, err);
}

TEST(test_the_format_is_fixed)
{
    struct manifest_key key = key_from(1);
    AUTO_JSON json_t *entry = manifest_sign(&example, &key);
    assert_string_equal(
        json_text_at(entry, "manifest", ""),
        "kaon-manifest 1\nkey 34750f98bd59fcfc\nnamespace shop\nfunction uid\n"
        "revision 3\nruntime python\ndigest sha256:ab\nhandler main.handler\n"
        "style event\nvariables "
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855\n");
}

TEST(test_only_a_trusted_key_counts)
{
    struct error err;
    assert_int_equal(sign_and_verify(&example, &example, 1, &err), 0);
    assert_int_equal(sign_and_verify(&example, &example, 2, &err), -EKEYREJECTED);
    assert_int_equal(manifest_verify(&example, NULL, NULL, &err), -EKEYREJECTED);
}

TEST(test_a_key_cannot_sign_under_the_id_of_another)
{
    struct manifest_key trusted = key_from(1), forger = key_from(2);
    text_copy(forger.id, sizeof forger.id, trusted.id);
    AUTO_JSON json_t *signatures = json_pack("[o]", manifest_sign(&example, &forger));
    AUTO_JSON json_t *keys = json_pack("[o]", manifest_key_publish(&trusted));

    struct error err;
    assert_int_equal(manifest_verify(&example, signatures, keys, &err), -EKEYREJECTED);
    json_array_append_new(signatures, manifest_sign(&example, &trusted));
    assert_int_equal(manifest_verify(&example, signatures, keys, &err), 0);
}

TEST(test_every_field_is_bound)
{
    struct manifest other = example;
    const char **fields[] = {&other.namespace, &other.function_uid, &other.runtime,
                             &other.digest,    &other.handler,      &other.style};
    struct error err;
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        other = example;
        *fields[i] = "other";
        assert_int_equal(sign_and_verify(&example, &other, 1, &err), -EKEYREJECTED);
    }
    other = example;
    other.revision++;
    assert_int_equal(sign_and_verify(&example, &other, 1, &err), -EKEYREJECTED);
    assert_contains(err.message, "\"revision\"");
}

TEST(test_all_of_an_image_is_bound)
{
    AUTO_JSON json_t *words = json_pack("[ss]", "a", "b");
    AUTO_JSON json_t *run_together = json_pack("[s]", "ab");
    const struct manifest_image others[] = {
        {"bill:2", 80, words},
        {"bill:1", 81, words},
        {"bill:1", 80, run_together},
        {"bill:1", 80, NULL, words},
        {0},
    };
    struct manifest made = example, expected = example;
    made.image = (struct manifest_image){"bill:1", 80, words};
    struct error err;
    assert_int_equal(sign_and_verify(&made, &made, 1, &err), 0);
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        expected.image = others[i];
        assert_int_equal(sign_and_verify(&made, &expected, 1, &err), -EKEYREJECTED);
    }
}

TEST(test_variables_count_but_not_their_order)
{
    AUTO_JSON json_t *env = json_pack("{ss ss}", "A", "1", "B", "2");
    AUTO_JSON json_t *reordered = json_pack("{ss ss}", "B", "2", "A", "1");
    AUTO_JSON json_t *run_together = json_pack("{ss}", "A", "1B2");
    struct manifest made = example, expected = example;
    struct error err;

    made.env = env;
    expected.env = reordered;
    assert_int_equal(sign_and_verify(&made, &expected, 1, &err), 0);
    expected.env = run_together;
    assert_int_equal(sign_and_verify(&made, &expected, 1, &err), -EKEYREJECTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_format_is_fixed),
        cmocka_unit_test(test_only_a_trusted_key_counts),
        cmocka_unit_test(test_a_key_cannot_sign_under_the_id_of_another),
        cmocka_unit_test(test_every_field_is_bound),
        cmocka_unit_test(test_all_of_an_image_is_bound),
        cmocka_unit_test(test_variables_count_but_not_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
