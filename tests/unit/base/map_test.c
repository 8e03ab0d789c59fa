#include "base/map.h"

#include "unit.h"

static struct slice key_of(const int *number)
{
    return (struct slice){(const char *)number, sizeof *number};
}

TEST(test_entries_survive_growth_and_keep_their_order)
{
    static int numbers[1000];
    AUTO_MAP struct map map = {0};
    for (int i = 0; i < 1000; i++) {
        numbers[i] = i;
        assert_null(map_put(&map, key_of(&i), &numbers[i]));
    }
    MAP_FOR_EACH(entry, &map)
        if (*(int *)entry->value % 2)
            assert_non_null(map_remove(&map, key_of(entry->value)));

    int expected = 0;
    MAP_FOR_EACH(entry, &map) {
        assert_ptr_equal(entry->value, &numbers[expected]);
        assert_ptr_equal(map_get(&map, key_of(&expected)), entry->value);
        assert_null(map_get(&map, key_of(&numbers[expected + 1])));
        expected += 2;
    }
    assert_int_equal(expected, 1000);
}

TEST(test_a_put_returns_what_it_replaces)
{
    int first, second;
    AUTO_MAP struct map map = {0};
    map_put(&map, SLICE(""), &first);
    assert_ptr_equal(map_put(&map, (struct slice){0}, &second), &first);
    assert_int_equal(map_size(&map), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_entries_survive_growth_and_keep_their_order),
        cmocka_unit_test(test_a_put_returns_what_it_replaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
