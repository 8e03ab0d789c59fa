#include "builder/queue.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "unit.h"

static struct buffer admissions;

static void note_admission(struct ticket *ticket)
{
    buffer_append(&admissions, slice_of(ticket->namespace));
}

static bool join(struct queue *queue, struct ticket *ticket, const char *namespace)
{
    *ticket = (struct ticket){namespace, note_admission};
    return queue_join(queue, ticket);
}

static void finish_one(struct queue *queue)
{
    queue_leave(LIST_FIRST(&queue->admitted, struct ticket, node));
}

static void assert_admitted(const char *expected)
{
    AUTO_FREE char *order = buffer_take(&admissions);
    assert_string_equal(order, expected);
}

TEST(namespaces_take_turns)
{
    const char *const arrivals[] = {"a", "a", "a", "a", "a", "b", "b", "c"};
    struct ticket tickets[ARRAY_LEN(arrivals)];
    struct queue queue = {.slots = 2};
    for (size_t i = 0; i < ARRAY_LEN(arrivals); i++)
        join(&queue, &tickets[i], arrivals[i]);
    assert_admitted("aa");

    while (queue.admitted.length)
        finish_one(&queue);
    assert_admitted("abcaba");
}

TEST(newcomers_cannot_keep_an_old_ticket_waiting)
{
    struct ticket old[3], newcomers[2];
    struct queue queue = {.slots = 1};
    for (size_t i = 0; i < ARRAY_LEN(old); i++)
        join(&queue, &old[i], "a");
    join(&queue, &newcomers[0], "b");
    finish_one(&queue);
    finish_one(&queue);
    join(&queue, &newcomers[1], "c");
    finish_one(&queue);
    assert_admitted("aaba");
}

TEST(only_the_namespace_that_fills_the_queue_is_refused)
{
    AUTO_FREE struct ticket *tickets = xcalloc(QUEUE_MOST_PER_NAMESPACE, sizeof *tickets);
    struct queue queue = {.slots = 0};
    for (size_t i = 0; i < QUEUE_MOST_PER_NAMESPACE; i++)
        assert_true(join(&queue, &tickets[i], "a"));

    struct ticket refused, other;
    assert_false(join(&queue, &refused, "a"));
    assert_true(join(&queue, &other, "b"));
    queue_leave(&tickets[0]);
    assert_true(join(&queue, &refused, "a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(namespaces_take_turns),
        cmocka_unit_test(newcomers_cannot_keep_an_old_ticket_waiting),
        cmocka_unit_test(only_the_namespace_that_fills_the_queue_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
