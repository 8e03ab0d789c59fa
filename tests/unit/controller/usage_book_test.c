#include "controller/usage_book.h"

#include "base/clock.h"
#include "base/json.h"
#include "controller/usage_view.h"
#include "unit.h"

#define AUTO_BOOK CLEANUP(usage_book_release)
#define NOON ((int64_t)1893499200000) /* of 1 January 2030 */
#define STEP_MS (30 * SECOND_MS)

static struct usage_row calls(int64_t time_ms, int64_t count, int64_t us)
{
    struct usage_row row = {SLICE("uid"), SLICE("shop"), SLICE("bill"), time_ms, -1};
    row.usage.counts[USAGE_CALLS] = count;
    row.usage.counts[USAGE_DURATIONS + histogram_bucket_of(us)] = count;
    return row;
}

static bool add(struct usage_book *book, struct usage_row row, int64_t now_ms)
{
    return usage_book_add(book, &row, now_ms);
}

static const struct usage_record *bill(const struct usage_book *book)
{
    return map_get(&book->records, SLICE("uid"));
}

static json_t *parse(const struct buffer *text)
{
    json_t *json = json_loadb(text->data, text->length, 0, NULL);
    assert_non_null(json);
    return json;
}

static json_t *series(const struct usage_book *book, enum usage_range_id id, int64_t now_ms)
{
    AUTO_BUFFER struct buffer text = {0};
    usage_view_series(bill(book), id, now_ms, &text);
    return parse(&text);
}

static json_t *summary(const struct usage_book *book, int64_t now_ms)
{
    AUTO_BUFFER struct buffer text = {0};
    usage_view_summary(bill(book), now_ms, &text);
    return parse(&text);
}

/* The value that many steps before the last. */
static double ago(const json_t *view, const char *path, size_t steps)
{
    const json_t *values = json_at(view, path);
    const json_t *value = json_array_get(values, json_array_size(values) - 1 - steps);
    assert_non_null(value);
    return json_is_null(value) ? -1 : json_number_value(value);
}

static void rows_count_in_their_own_step_however_late(void **fixture)
{
    (void)fixture;
    AUTO_BOOK struct usage_book book = {0};
    assert_true(add(&book, calls(NOON, 1, 100), NOON));
    assert_false(add(&book, calls(NOON - 2 * STEP_MS, 2, 100), NOON));
    add(&book, calls(NOON - 1, 4, 100), NOON);
    add(&book, calls(NOON - STEP_MS, 300, 100), NOON);
    add(&book, calls(NOON + HOUR_MS, 8, 100), NOON);
    add(&book, calls(NOON - HOUR_MS, 16, 100), NOON);
    add(&book, calls(NOON - 24 * HOUR_MS, 32, 100), NOON);

    AUTO_JSON json_t *hour = series(&book, USAGE_HOUR, NOON);
    assert_string_equal(json_text_at(hour, "start", ""), "2030-01-01T11:00:30.000Z");
    assert_int_equal(json_array_size(json_at(hour, "calls")), 120);
    assert_int_equal(ago(hour, "calls", 0), 9);
    assert_int_equal(ago(hour, "calls", 1), 304);
    assert_int_equal(ago(hour, "calls", 2), 2);
    assert_int_equal(json_int_at(hour, "total.calls", 0), 315);

    AUTO_JSON json_t *day = series(&book, USAGE_DAY, NOON);
    assert_int_equal(json_array_size(json_at(day, "starts.thaw")), 144);
    assert_int_equal(ago(day, "calls", 1), 306);
    assert_int_equal(ago(day, "calls", 6), 16);
    assert_int_equal(json_int_at(day, "total.calls", 0), 331);
}

static void percentiles_come_from_all_the_calls(void **fixture)
{
    (void)fixture;
    AUTO_BOOK struct usage_book book = {0};
    add(&book, calls(NOON - STEP_MS, 98, 7000), NOON);
    add(&book, calls(NOON, 2, 700000), NOON);

    AUTO_JSON json_t *hour = series(&book, USAGE_HOUR, NOON);
    assert_float_equal(ago(hour, "p50Ms", 0), 750, 0);
    assert_float_equal(ago(hour, "p50Ms", 1), 7.5, 0);
    assert_float_equal(ago(hour, "p50Ms", 2), -1, 0);
    assert_float_equal(json_number_value(json_at(hour, "total.p50Ms")), 7.551, 0.0001);
    assert_float_equal(json_number_value(json_at(hour, "total.p99Ms")), 750, 0.01);
}

static void instances_last_while_they_are_repeated(void **fixture)
{
    (void)fixture;
    AUTO_BOOK struct usage_book book = {0};
    struct usage_row row = calls(NOON - 1, 0, 0);
    row.instances_now = 2;
    row.usage.counts[USAGE_INSTANCES] = 5;
    add(&book, row, NOON);
    add(&book, calls(NOON, 1, 0), NOON);

    AUTO_JSON json_t *hour = series(&book, USAGE_HOUR, NOON);
    assert_int_equal(ago(hour, "instances", 1), 5);
    assert_int_equal(ago(hour, "instances", 0), 2);
    assert_int_equal(usage_record_instances(bill(&book), NOON + USAGE_REPEAT_MS), 2);
    assert_int_equal(usage_record_instances(bill(&book), NOON + MINUTE_MS), 0);
}

static void a_summary_has_the_rate_and_the_hour(void **fixture)
{
    (void)fixture;
    AUTO_BOOK struct usage_book book = {0};
    int64_t now_ms = NOON + 10 * SECOND_MS;
    struct usage_row failing = calls(now_ms, 20, 100);
    failing.usage.counts[USAGE_ERRORS] = 10;
    add(&book, failing, now_ms);
    add(&book, calls(NOON - STEP_MS, 60, 100), now_ms);
    add(&book, calls(NOON - 59 * MINUTE_MS, 7, 100), now_ms);

    AUTO_JSON json_t *recent = summary(&book, now_ms);
    assert_float_equal(json_number_value(json_at(recent, "callsPerSecond")), 2, 0);
    assert_float_equal(json_number_value(json_at(recent, "errorsPerSecond")), 0.25, 0);
    assert_int_equal(ago(recent, "calls", 0), 80);
    assert_int_equal(ago(recent, "calls", 19), 7);
    assert_int_equal(json_int_at(recent, "total.errors", 0), 10);
    assert_true(usage_view_is_recent(bill(&book), NOON + HOUR_MS - 1));
    assert_false(usage_view_is_recent(bill(&book), NOON + HOUR_MS));
}

static void days_of_traffic_stay_small_and_then_go(void **fixture)
{
    (void)fixture;
    AUTO_BOOK struct usage_book book = {0};
    int64_t now_ms = NOON;
    for (; now_ms < NOON + 48 * HOUR_MS; now_ms += STEP_MS) {
        for (int64_t us = 2000; us <= 32000; us *= 4)
            add(&book, calls(now_ms, 100, us), now_ms);
        usage_book_age(&book, now_ms);
    }
    AUTO_BUFFER struct buffer packed = {0};
    usage_book_pack(&book, &packed);
    assert_in_range(packed.length, 2 * KIB, 4 * KIB);

    usage_book_age(&book, now_ms + 23 * HOUR_MS);
    assert_int_equal(bill(&book)->series[USAGE_HOUR].length, 0);
    usage_book_age(&book, now_ms + 24 * HOUR_MS);
    assert_null(bill(&book));
}

/* Released: every later release must read it. */
static const struct slice first_format = SLICE("kaon-usage 1\n"
                                               "uid\tshop\tbill\t11\t11\n"
                                               "\x0a\xe0\xaa\x8c\x1e\x81\x01\xac\x02\xac\x02"
                                               "\x0a\xf8\xce\xc0\x01\x81\x01\xac\x02\xac\x02");

static void the_file_keeps_its_form(void **fixture)
{
    (void)fixture;
    AUTO_BOOK struct usage_book book = {0};
    struct error err;
    assert_int_equal(usage_book_unpack(&book, first_format, &err), 0);
    for (enum usage_range_id id = USAGE_HOUR; id < USAGE_RANGES; id++) {
        AUTO_JSON json_t *view = series(&book, id, NOON);
        assert_int_equal(ago(view, "calls", 0), 300);
        assert_float_equal(ago(view, "p50Ms", 0), 0.125, 0);
    }
    AUTO_BUFFER struct buffer packed = {0};
    usage_book_pack(&book, &packed);
    assert_true(slice_equal(buffer_slice(&packed), first_format));
}

static void damage_is_survived(void **fixture)
{
    (void)fixture;
    struct error err;
    for (size_t length = strlen("kaon-usage 1\n") + 1; length < first_format.length; length++) {
        AUTO_BOOK struct usage_book book = {0};
        struct slice cut = {first_format.data, length};
        assert_int_equal(usage_book_unpack(&book, cut, &err), -EINVAL);
        assert_null(bill(&book));
    }
    for (size_t bit = 0; bit < first_format.length * 8; bit++) {
        AUTO_BOOK struct usage_book book = {0};
        AUTO_BUFFER struct buffer bytes = {0};
        buffer_append(&bytes, first_format);
        bytes.data[bit / 8] = (char)(bytes.data[bit / 8] ^ (1 << bit % 8));
        usage_book_unpack(&book, buffer_slice(&bytes), &err);
        add(&book, calls(NOON, 1, 0), NOON);
        usage_book_age(&book, NOON);
        AUTO_JSON json_t *hour = series(&book, USAGE_HOUR, NOON);
        assert_true(json_int_at(hour, "total.calls", 0) > 0);
    }

    AUTO_BOOK struct usage_book book = {0};
    assert_int_equal(usage_book_unpack(&book, SLICE("kaon-usage 2\n"), &err), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_count_in_their_own_step_however_late),
        cmocka_unit_test(percentiles_come_from_all_the_calls),
        cmocka_unit_test(instances_last_while_they_are_repeated),
        cmocka_unit_test(a_summary_has_the_rate_and_the_hour),
        cmocka_unit_test(days_of_traffic_stay_small_and_then_go),
        cmocka_unit_test(the_file_keeps_its_form),
        cmocka_unit_test(damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
