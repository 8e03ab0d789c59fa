#include "unit.h"

#include "controller/keyring.h"
#include "folder.h"

static struct keyring *open_keyring(const char *folder)
{
    struct keyring *keyring = NULL;
    struct error err;
    assert_int_equal(keyring_open(folder, &(struct keyring_use){0}, &keyring, &err), 0);
    return keyring;
}

static int unseal(const char *folder, const char *owner, const char *sealed)
{
    struct keyring *keyring = open_keyring(folder);
    AUTO_BUFFER struct buffer plain = {0};
    struct error err;
    int r = keyring_unseal(keyring, owner, slice_of(sealed), &plain, &err);
    keyring_free(keyring);
    assert_string_equal(buffer_string(&plain), r == 0 ? "value" : "");
    return r;
}

TEST(a_value_unseals_only_unaltered_for_its_owner_and_with_its_key)
{
    struct keyring *keyring = open_keyring("keys");
    AUTO_FREE char *sealed = keyring_seal(keyring, "shop/db", SLICE("value"));
    AUTO_FREE char *again = keyring_seal(keyring, "shop/db", SLICE("value"));
    keyring_free(keyring);

    assert_string_not_equal(sealed, again);
    assert_int_equal(unseal("keys", "shop/db", sealed), 0);
    assert_int_equal(unseal("keys", "other/db", sealed), -EBADMSG);
    assert_int_equal(unseal("others", "shop/db", sealed), -ENOKEY);
    sealed[50] = sealed[50] == 'A' ? 'B' : 'A';
    assert_int_equal(unseal("keys", "shop/db", sealed), -EBADMSG);
    sealed[21] = '\0';
    assert_int_equal(unseal("keys", "shop/db", sealed), -EBADMSG);
}

TEST(a_damaged_key_is_reported)
{
    struct keyring *keyring = open_keyring("keys");
    keyring_free(keyring);
    assert_int_equal(truncate("keys/signing.key", 5), 0);

    struct error err;
    assert_int_equal(keyring_open("keys", &(struct keyring_use){0}, &keyring, &err), -EINVAL);
    assert_contains(err.message, "keys/signing.key is damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_value_unseals_only_unaltered_for_its_owner_and_with_its_key),
        IN_FOLDER(a_damaged_key_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
