#include "simulator/options.h"
#include "unit.h"

#define ARGUMENTS(...) ((char *[]){__VA_ARGS__, NULL})

static void assert_refused(char **arguments, const char *message)
{
    struct options options;
    struct error err;
    assert_true(options_parse(arguments, &options, &err) < 0);
    assert_contains(err.message, message);
}

TEST(values_take_their_units)
{
    struct options options;
    struct error err;
    char **arguments = ARGUMENTS("--target=1s", "--metric", "latency", "calls.txt", "--start", "2s",
                                 "--idle=1m", "--instance-size", "1Gi");
    assert_int_equal(options_parse(arguments, &options, &err), 0);
    assert_string_equal(options.file, "calls.txt");
    assert_int_equal(options.scenario.scale.metric, SCALE_LATENCY);
    assert_float_equal(options.scenario.scale.target, 1000, 0);
    assert_int_equal(options.scenario.start_us, 2 * SECOND_US);
    assert_int_equal(options.scenario.scale.idle_ms, 60000);
    assert_int_equal(options.instance_bytes, GIB);
}

TEST(mistakes_are_named)
{
    assert_refused(ARGUMENTS("--fast"), "no option --fast");
    assert_refused(ARGUMENTS("--rate"), "--rate needs a value");
    assert_refused(ARGUMENTS("--max", "1.5"), "not a whole number");
    assert_refused(ARGUMENTS("--routers", "0"), "--routers must be from 1 to 100");
    assert_refused(ARGUMENTS("--metric", "cpu"), "no metric cpu");
    assert_refused(ARGUMENTS("--pattern", "wave"), "no pattern wave");
    assert_refused(ARGUMENTS("--target", "5"), "--target needs --metric");
    assert_refused(ARGUMENTS("--min", "30"), "--min is above --max");
    assert_refused(ARGUMENTS("--crowd", "calls.txt"), "only one of");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_take_their_units),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
