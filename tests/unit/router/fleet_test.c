#include "router/fleet.h"

#include "unit.h"

struct books {
    struct fleet fleet;
    struct target *target;
    size_t returned;
};

static void on_return(const struct instance *instance, size_t count, void *arg)
{
    (void)instance;
    ((struct books *)arg)->returned += count;
}

static void open_books(struct books *books)
{
    *books = (struct books){.fleet = {.on_return = on_return, .arg = books}};
    books->target = fleet_hold_target(&books->fleet, "f@1");
}

/* Every slot must have gone by now. */
static void close_books(struct books *books)
{
    assert_int_equal(books->target->slot_count, 0);
    assert_null(target_take_slot(books->target));
    target_release(books->target);
    assert_int_equal(map_size(&books->fleet.instances), 0);
    assert_int_equal(map_size(&books->fleet.targets), 0);
    map_release(&books->fleet.instances);
    map_release(&books->fleet.targets);
}

static struct instance *lend(struct books *books, const char *id, size_t slots)
{
    fleet_borrow(&books->fleet,
                 &(struct loan){.target = "f@1", .instance = id, .address = "", .slots = slots});
    return map_get(&books->fleet.instances, slice_of(id));
}

TEST(the_slot_last_used_is_used_next)
{
    struct books books;
    open_books(&books);
    struct instance *a = lend(&books, "a", 1), *b = lend(&books, "b", 1);
    struct slot *first = target_take_slot(books.target), *second = target_take_slot(books.target);
    assert_ptr_not_equal(first->instance, second->instance);
    assert_null(target_take_slot(books.target));

    struct instance *c = lend(&books, "c", 1);
    slot_release(first);
    slot_release(second);
    assert_ptr_equal(target_take_slot(books.target), second);
    slot_release(second);

    instance_recall(a, 1);
    instance_recall(b, 1);
    instance_recall(c, 1);
    assert_int_equal(books.returned, 3);
    close_books(&books);
}

TEST(calls_go_to_the_least_busy_instance)
{
    struct books books;
    open_books(&books);
    struct instance *old = lend(&books, "old", 8);
    struct slot *slots[8];
    for (size_t i = 0; i < 3; i++)
        slots[i] = target_take_slot(books.target);

    struct instance *new = lend(&books, "new", 8);
    for (size_t i = 3; i < 8; i++) {
        slots[i] = target_take_slot(books.target);
        assert_true(i >= 6 || slots[i]->instance == new);
    }
    assert_int_equal(old->idle.length, 4);
    assert_int_equal(new->idle.length, 4);

    for (size_t i = 0; i < 8; i++)
        slot_release(slots[i]);
    instance_recall(old, 8);
    instance_recall(new, 8);
    close_books(&books);
}

TEST(a_recall_takes_idle_slots_now_and_busy_ones_later)
{
    struct books books;
    open_books(&books);
    struct instance *instance = lend(&books, "a", 4);
    struct slot *first = target_take_slot(books.target), *second = target_take_slot(books.target);
    instance_recall(instance, 3);
    assert_int_equal(books.returned, 2);
    slot_release(first);
    assert_int_equal(books.returned, 3);
    slot_release(second);
    assert_int_equal(books.returned, 3);
    assert_int_equal(books.target->slot_count, 1);

    instance_recall(instance, 1);
    close_books(&books);
}

TEST(recalling_more_than_is_held_does_not_reach_a_later_loan)
{
    struct books books;
    open_books(&books);
    struct instance *instance = lend(&books, "a", 1);
    struct slot *slot = target_take_slot(books.target);
    instance_recall(instance, 100);
    lend(&books, "a", 1);
    slot_release(slot);
    slot_release(target_take_slot(books.target));
    assert_int_equal(books.returned, 1);

    instance_recall(instance, 1);
    close_books(&books);
}

TEST(after_a_fault_every_slot_goes_back_even_a_new_one)
{
    struct books books;
    open_books(&books);
    struct instance *instance = lend(&books, "a", 3);
    struct slot *slot = target_take_slot(books.target);
    instance_fault(instance, FAULT_TIMEOUT);
    assert_int_equal(books.returned, 2);
    assert_int_equal(books.target->slot_count, 0);

    lend(&books, "a", 2);
    assert_int_equal(books.returned, 4);
    assert_null(target_take_slot(books.target));
    slot_release(slot);
    assert_int_equal(books.returned, 5);
    close_books(&books);
}

TEST(an_instance_that_ended_lasts_until_its_calls_do_and_returns_nothing)
{
    struct books books;
    open_books(&books);
    struct instance *instance = lend(&books, "a", 3);
    struct slot *slot = target_take_slot(books.target);
    instance_end(instance, END_OUT_OF_MEMORY);
    assert_int_equal(map_size(&books.fleet.instances), 0);
    assert_int_equal(slot->instance->end, END_OUT_OF_MEMORY);

    slot_release(slot);
    assert_int_equal(books.returned, 0);
    close_books(&books);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slot_last_used_is_used_next),
        cmocka_unit_test(calls_go_to_the_least_busy_instance),
        cmocka_unit_test(a_recall_takes_idle_slots_now_and_busy_ones_later),
        cmocka_unit_test(recalling_more_than_is_held_does_not_reach_a_later_loan),
        cmocka_unit_test(after_a_fault_every_slot_goes_back_even_a_new_one),
        cmocka_unit_test(an_instance_that_ended_lasts_until_its_calls_do_and_returns_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
