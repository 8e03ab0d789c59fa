#include "metrics/usage.h"

#include "unit.h"

#define COUNTS "\t1\t2\t3\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0\t0"

static void rows_keep_their_form(void **fixture)
{
    (void)fixture;
    const char *const lines[] = {"a-1\tshop\tbill\t1000\t\t1\t2\t3",
                                 "a-1\tshop\tbill\t1000\t0\t1\t2\t3"};
    for (int64_t i = 0; i < 2; i++) {
        struct usage_row row = {SLICE("a-1"), SLICE("shop"), SLICE("bill"),
                                1000,         i - 1,         {{1, 2, 3}}};
        row.usage.counts[USAGE_FIELDS - 1] = USAGE_MOST;
        AUTO_BUFFER struct buffer text = {0};
        usage_row_write(&row, &text);
        struct slice rest = buffer_slice(&text);
        assert_true(slice_starts_with(rest, slice_of(lines[i])));

        struct usage_row read;
        assert_true(usage_row_read(slice_split(&rest, '\n'), &read));
        assert_int_equal(rest.length, 0);
        assert_true(slice_equal(read.name, row.name));
        assert_int_equal(read.instances_now, row.instances_now);
        assert_memory_equal(&read.usage, &row.usage, sizeof row.usage);
    }
}

static void bad_rows_are_refused(void **fixture)
{
    (void)fixture;
    struct usage_row row;
    assert_true(usage_row_read(SLICE("u\tn\tf\t1\t" COUNTS "\t0"), &row));
    assert_true(usage_row_read(SLICE("u\tn\tf\t1\t" COUNTS "\t0\tlater"), &row));

    const char *const lines[] = {
        "",
        "u\tn\tf\t1\t" COUNTS,
        "u\tn\tf\t1\t" COUNTS "\t-1",
        "u\tn\tf\t1\t" COUNTS "\t9007199254740992",
        "u\tn\tf\t\t" COUNTS "\t0",
        "u\tn\t\t1\t" COUNTS "\t0",
        "u\tn\tf\"\t1\t" COUNTS "\t0",
    };
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        assert_false(usage_row_read(slice_of(lines[i]), &row));
}

static void counts_add_up_and_instances_do_not(void **fixture)
{
    (void)fixture;
    struct usage sum = {{USAGE_MOST, 2, 3}};
    usage_add(&sum, &(struct usage){{USAGE_MOST, 5, 2}});
    assert_int_equal(sum.counts[USAGE_CALLS], USAGE_MOST);
    assert_int_equal(sum.counts[USAGE_ERRORS], 7);
    assert_int_equal(sum.counts[USAGE_INSTANCES], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_keep_their_form),
        cmocka_unit_test(bad_rows_are_refused),
        cmocka_unit_test(counts_add_up_and_instances_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
