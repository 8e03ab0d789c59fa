#include "http/crowd.h"

#include "unit.h"

struct client {
    struct crowd_member member;
    size_t holds;
    bool is_evicted;
};

static size_t weigh(const struct crowd_member *member)
{
    return CONTAINER_OF(member, struct client, member)->holds;
}

static void evict(struct crowd_member *member)
{
    CONTAINER_OF(member, struct client, member)->is_evicted = true;
}

static void join(struct crowd *crowd, struct client *client, size_t holds)
{
    static const struct crowd_manner manner = {weigh, evict};
    *client = (struct client){.holds = holds};
    crowd_join(crowd, &client->member, &manner);
    crowd_weigh(&client->member);
}

TEST(only_one_that_is_waited_for_makes_room)
{
    struct crowd crowd = {.most = 3};
    struct client served, sending, idle, newcomer;
    join(&crowd, &served, 0);
    join(&crowd, &sending, 0);
    join(&crowd, &idle, 0);
    crowd_set_waiting(&served.member, false);
    crowd_set_waiting(&sending.member, true);
    join(&crowd, &newcomer, 0);
    assert_true(idle.is_evicted);
    assert_false(served.is_evicted || sending.is_evicted);

    crowd_leave(&idle.member);
    crowd_set_waiting(&sending.member, false);
    crowd_set_waiting(&newcomer.member, false);
    assert_false(crowd_can_grow(&crowd));
    crowd_leave(&served.member);
    assert_true(crowd_can_grow(&crowd));
}

TEST(memory_is_taken_from_those_that_have_held_it_longest)
{
    struct crowd crowd = {.most_weight = MIB};
    struct client light, shrunk, old, young, giant;
    join(&crowd, &light, CROWD_LIGHT);
    join(&crowd, &shrunk, 400 * KIB);
    join(&crowd, &old, 400 * KIB);
    shrunk.holds = 0;
    join(&crowd, &young, 400 * KIB);
    assert_false(old.is_evicted);

    young.holds = 700 * KIB;
    crowd_weigh(&young.member);
    assert_true(old.is_evicted);
    assert_false(young.is_evicted);

    join(&crowd, &giant, 2 * MIB);
    assert_true(young.is_evicted);
    assert_false(light.is_evicted || shrunk.is_evicted || giant.is_evicted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_one_that_is_waited_for_makes_room),
        cmocka_unit_test(memory_is_taken_from_those_that_have_held_it_longest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
