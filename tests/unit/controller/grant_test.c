#include "controller/grant.h"
#include "unit.h"

#define NOW 1900000000000

static const struct identity ci = {BY_DEPLOY, "ci", "shop"};
static const struct grant_keys keys = {"the admin token", "sha256:0123"};

static bool is_honoured(const char *text, struct grant_keys present)
{
    struct grant grant;
    return grant_read(slice_of(text), &grant) && grant_is_genuine(&grant, slice_of(text), present);
}

TEST(it_is_honoured_only_unchanged_and_with_both_keys)
{
    struct grant grant = grant_new(GRANT_SESSION, &ci, NOW);
    AUTO_FREE char *text = grant_write(&grant, keys);
    assert_true(is_honoured(text, keys));
    assert_false(is_honoured(text, (struct grant_keys){"another", keys.maker_digest}));
    assert_false(is_honoured(text, (struct grant_keys){keys.admin_token, "sha256:4567"}));

    for (char *letter = text; *letter; letter++) {
        char right = *letter;
        *letter = right == '1' ? '2' : '1';
        assert_false(is_honoured(text, keys));
        *letter = '\0';
        assert_false(is_honoured(text, keys));
        *letter = right;
    }
}

TEST(it_outlasts_neither_its_kind_nor_its_maker)
{
    struct grant ticket = grant_new(GRANT_TICKET, &ci, NOW);
    struct grant session = grant_new(GRANT_SESSION, &ci, NOW);
    assert_int_equal(grant_expiry_ms(&ticket, &ci), NOW + 2 * MINUTE_MS);
    assert_int_equal(grant_expiry_ms(&session, &ci), NOW + 12 * HOUR_MS);

    struct identity brief = {BY_VIEW, "brief", .expires_ms = NOW + HOUR_MS};
    assert_int_equal(grant_expiry_ms(&session, &brief), NOW + HOUR_MS);
}

TEST(a_tally_is_bounded_yet_revives_nothing)
{
    struct grant spent[2 * GRANT_MOST_SPENT];
    AUTO_JSON json_t *tally = NULL;
    for (size_t i = 0; i < ARRAY_LEN(spent); i++) {
        spent[i] = grant_new(GRANT_SESSION, &ci, NOW + (int64_t)(i * 37 % 500));
        AUTO_JSON json_t *before = tally;
        tally = grant_spend(&spent[i], before, NOW + SECOND_MS);
    }
    assert_int_equal(json_object_size(json_at(tally, "nonces")), GRANT_MOST_SPENT);
    for (size_t i = 0; i < ARRAY_LEN(spent); i++)
        assert_true(grant_is_spent(&spent[i], tally));

    struct grant recent = grant_new(GRANT_SESSION, &ci, NOW + 499);
    assert_false(grant_is_spent(&recent, tally));
    assert_false(grant_is_spent(&recent, NULL));
}

TEST(a_tally_keeps_a_grant_only_until_it_has_expired)
{
    int64_t expiry_ms = NOW + GRANT_SESSION_LIFE_MS;
    struct grant old = grant_new(GRANT_SESSION, &ci, NOW);
    AUTO_JSON json_t *tally = grant_spend(&old, NULL, NOW);
    assert_false(grant_tally_is_stale(tally, expiry_ms - 1));
    assert_true(grant_tally_is_stale(tally, expiry_ms));

    struct grant later = grant_new(GRANT_TICKET, &ci, expiry_ms);
    AUTO_JSON json_t *next = grant_spend(&later, tally, expiry_ms);
    assert_int_equal(json_object_size(json_at(next, "nonces")), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_honoured_only_unchanged_and_with_both_keys),
        cmocka_unit_test(it_outlasts_neither_its_kind_nor_its_maker),
        cmocka_unit_test(a_tally_is_bounded_yet_revives_nothing),
        cmocka_unit_test(a_tally_keeps_a_grant_only_until_it_has_expired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
