#include "metrics/report.h"

#include "base/json.h"
#include "metrics/render.h"
#include "unit.h"

/* Frees the report. */
static void assert_rows(struct metrics_report *report, const char *expected)
{
    AUTO_BUFFER struct buffer rows = {0};
    metrics_report_pack(report, &rows);
    metrics_report_free(report);
    assert_string_equal(buffer_string(&rows), expected);
}

static char *render(struct list *reports, enum metrics_format format, size_t piece_size)
{
    struct rendering rendering = {format, reports, .is_complete = true};
    struct buffer whole = {0};
    for (bool has_more = true; has_more;) {
        AUTO_BUFFER struct buffer piece = {0};
        has_more = rendering_continue(&rendering, piece_size, &piece);
        buffer_append(&whole, buffer_slice(&piece));
    }
    return buffer_take(&whole);
}

static void add_router(struct list *reports, const char *name, int64_t calls)
{
    struct metrics_report *report = metrics_report_new(name, NULL);
    struct histogram duration = {0};
    histogram_add(&duration, 250);
    histogram_add(&duration, 2000000);
    metrics_put_histogram(report, METRIC_CALL_DURATION, LABELS("shop", "f"), &duration);
    metrics_put(report, METRIC_CALLS, LABELS("shop", "f", "200"), calls);
    metrics_put(report, METRIC_LAG, LABELS("shop", NULL, "f"), 3);
    metrics_put(report, METRIC_CALL_WAIT, LABELS("shop", "f"), 1050000);
    list_append(reports, &report->node);
}

static void free_reports(struct list *reports)
{
    while (reports->first)
        metrics_report_free(LIST_FIRST(reports, struct metrics_report, node));
}

static void every_id_has_a_name_of_its_own(void **fixture)
{
    (void)fixture;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        assert_int_equal(metric_named(slice_of(metric_catalog[id].name)), id);
}

static void a_namespace_gets_only_its_own_series(void **fixture)
{
    (void)fixture;
    struct metrics_report *report = metrics_report_new("p", "shop");
    metrics_put(report, METRIC_INSTANCES, LABELS("shop", "f"), 1);
    metrics_put(report, METRIC_INSTANCES, LABELS("shop-2", "f"), 2);
    metrics_put(report, METRIC_POOL, LABELS("shop"), 3);
    metrics_report_unpack(report, SLICE("kaon_instances\tother\tg\t4\n"
                                        "kaon_functions\t5\n"
                                        "kaon_instances\tshop\tg\t6\n"));
    assert_rows(report, "kaon_instances\tshop\tf\t1\nkaon_instances\tshop\tg\t6\n");
}

static void no_label_can_break_out_of_its_place(void **fixture)
{
    (void)fixture;
    struct metrics_report *report = metrics_report_new("p", NULL);
    metrics_put(report, METRIC_POOL, LABELS("a\"\\\t\n\xffz"), 1);
    metrics_put(report, METRIC_FUNCTIONS, NO_LABELS, -1);
    assert_rows(report, "kaon_pool_containers\ta_____z\t1\n");
}

static void rows_that_do_not_fit_are_left_out(void **fixture)
{
    (void)fixture;
    struct metrics_report *report = metrics_report_new("p", NULL);
    metrics_report_unpack(report, SLICE("\n"
                                        "kaon_of_a_later_release\t1\n"
                                        "kaon_functions\n"
                                        "kaon_functions\t-1\n"
                                        "kaon_functions\tlabel\t1\n"
                                        "kaon_functions\t99999999999999999999\n"
                                        "kaon_pool_containers\ta\"b\t1\n"
                                        "kaon_build_duration_seconds\t1\t2\t3\n"
                                        "kaon_functions\t7"));
    assert_rows(report, "kaon_functions\t7\n");
}

static void text_has_each_metrics_series_together(void **fixture)
{
    (void)fixture;
    struct list reports = {0};
    add_router(&reports, "a", 1);
    add_router(&reports, "b", 2);
    AUTO_FREE char *text = render(&reports, METRICS_TEXT, MIB);
    AUTO_FREE char *in_pieces = render(&reports, METRICS_TEXT, 1);
    free_reports(&reports);
    assert_string_equal(text, in_pieces);

#define OF_F "{process=\"a\",namespace=\"shop\",function=\"f\""
    assert_non_null(strstr(text, "# TYPE kaon_calls_total counter\n"
                                 "kaon_calls_total" OF_F ",code=\"200\"} 1\n"
                                 "kaon_calls_total{process=\"b\","));
    assert_non_null(strstr(text, "_bucket" OF_F ",le=\"0.00025\"} 1\n"));
    assert_non_null(strstr(text, "_bucket" OF_F ",le=\"1\"} 1\n"));
    assert_non_null(strstr(text, "_bucket" OF_F ",le=\"2.5\"} 2\n"));
    assert_non_null(strstr(text, "_bucket" OF_F ",le=\"+Inf\"} 2\n"
                                 "kaon_call_duration_seconds_sum" OF_F "} 2.00025\n"
                                 "kaon_call_duration_seconds_count" OF_F "} 2\n"));
    assert_non_null(strstr(text, "kaon_call_wait_seconds_total" OF_F "} 1.05\n"));
    assert_non_null(strstr(text, "kaon_lag_events" OF_F "} 3\n"));
}

static void json_is_whole_however_it_is_cut(void **fixture)
{
    (void)fixture;
    struct list reports = {0};
    add_router(&reports, "a", 17);
    AUTO_FREE char *text = render(&reports, METRICS_JSON, 1);
    free_reports(&reports);

    AUTO_JSON json_t *document = json_loads(text, 0, NULL);
    const json_t *items = json_at(document, "items");
    assert_int_equal(json_array_size(items), 4);
    assert_int_equal(json_int_at(json_array_get(items, 0), "value", 0), 17);
    assert_string_equal(json_text_at(json_array_get(items, 0), "labels.code", ""), "200");
    assert_int_equal(json_array_size(json_at(json_array_get(items, 1), "buckets")),
                     json_array_size(json_at(document, "bounds")) + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_id_has_a_name_of_its_own),
        cmocka_unit_test(a_namespace_gets_only_its_own_series),
        cmocka_unit_test(no_label_can_break_out_of_its_place),
        cmocka_unit_test(rows_that_do_not_fit_are_left_out),
        cmocka_unit_test(text_has_each_metrics_series_together),
        cmocka_unit_test(json_is_whole_however_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
