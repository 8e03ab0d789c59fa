#include "executor/kubernetes/pool_plan.h"

#include "unit.h"

#define EXTRAS(...) pool_plan_extras(&(struct pool_supply){__VA_ARGS__})

TEST(pods_are_made_only_for_those_whom_the_deployment_will_not_serve)
{
    assert_int_equal(EXTRAS(.waiting = 2, .replicas = 2), 0);
    assert_int_equal(EXTRAS(.waiting = 5, .replicas = 2), 3);
    assert_int_equal(EXTRAS(.waiting = 5, .replicas = 2, .booting = 2, .extras = 3), 0);
    assert_int_equal(EXTRAS(.waiting = 1), 1);
}

TEST(a_deployment_that_does_not_refill_is_not_waited_for)
{
    assert_int_equal(EXTRAS(.waiting = 2, .replicas = 2, .booting = 1, .waited_ms = 999), 0);
    assert_int_equal(EXTRAS(.waiting = 2, .replicas = 2, .booting = 1, .waited_ms = 1000), 1);
}

TEST(while_pods_cannot_start_one_is_enough)
{
    assert_int_equal(EXTRAS(.waiting = 9, .is_troubled = true), 1);
    assert_int_equal(EXTRAS(.waiting = 9, .extras = 1, .is_troubled = true), 0);
    assert_int_equal(EXTRAS(.waiting = 9, .booting = 1, .is_troubled = true), 0);
}

static char *name_of(const char *runtime_name, const char *kaon_image, int pool,
                     struct pod_order order)
{
    AUTO_JSON json_t *kubernetes = json_pack("{ss ss}", "release", "shop", "image", kaon_image);
    AUTO_JSON json_t *runtime = json_pack("{s{ss} s{s{si}}}", "metadata", "name", runtime_name,
                                          "spec", "pool", "min", pool);
    struct role role = {.settings = {.kubernetes = kubernetes, .network = "private"}};
    order.role = &role;
    order.runtime = runtime;
    return pool_plan_name(&order);
}

TEST(pods_that_can_stand_in_for_one_another_share_a_pool)
{
    AUTO_FREE char *usual = name_of("python", "kaon:1", 1, (struct pod_order){0});
    AUTO_FREE char *alike =
        name_of("python", "kaon:2", 5, (struct pod_order){.memory = MIB, .network = "private"});
    AUTO_FREE char *larger = name_of("python", "kaon:1", 1, (struct pod_order){.memory = 2 * GIB});
    AUTO_FREE char *closed = name_of("python", "kaon:1", 1, (struct pod_order){.network = "none"});
    assert_contains(usual, "shop-python-");
    assert_string_equal(usual, alike);
    assert_string_not_equal(usual, larger);
    assert_string_not_equal(usual, closed);
}

TEST(long_names_are_cut_and_stay_apart)
{
    AUTO_FREE char *one =
        name_of("python-with-everything-that-the-team-needs-1", "", 1, (struct pod_order){0});
    AUTO_FREE char *other =
        name_of("python-with-everything-that-the-team-needs-2", "", 1, (struct pod_order){0});
    assert_int_equal(strlen(one) + strlen("-1234567890-12345"), 63);
    assert_string_not_equal(one, other);
}

TEST(a_name_has_only_what_kubernetes_allows)
{
    AUTO_FREE char *odd = name_of("python_large", "", 1, (struct pod_order){0});
    AUTO_FREE char *plain = name_of("python-large", "", 1, (struct pod_order){0});
    assert_contains(odd, "shop-python-large-");
    assert_string_not_equal(odd, plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_are_made_only_for_those_whom_the_deployment_will_not_serve),
        cmocka_unit_test(a_deployment_that_does_not_refill_is_not_waited_for),
        cmocka_unit_test(while_pods_cannot_start_one_is_enough),
        cmocka_unit_test(pods_that_can_stand_in_for_one_another_share_a_pool),
        cmocka_unit_test(long_names_are_cut_and_stay_apart),
        cmocka_unit_test(a_name_has_only_what_kubernetes_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
