#include "model/zone.h"

#include <stdio.h>
#include <time.h>

#include "base/fs.h"
#include "unit.h"

enum { YEAR = 31556952 };

static int64_t offset_by_libc(int64_t time)
{
    struct tm local;
    return localtime_r(&(time_t){time}, &local)->tm_gmtoff;
}

/* Files list their changes until 2037 at the latest, so this tries their rules too. */
static void compare_with_libc(const char *name)
{
    struct zone *zone;
    struct error err;
    if (zone_load(name, &zone, &err) < 0)
        fail_msg("%s", err.message);
    setenv("TZ", name, true);
    tzset();

    for (int64_t time = (int64_t)50 * YEAR; time < (int64_t)80 * YEAR;) {
        struct zone_span span = zone_span_at(zone, time);
        assert_true(span.start <= time && time < span.end);
        int64_t end = MIN(span.end, time + YEAR / 4);
        if (span.offset != offset_by_libc(time) || span.offset != offset_by_libc(end - 1))
            fail_msg("%s differs after %s", name, timestamp_of(time * SECOND_MS).text);
        time = end;
    }
    zone_free(zone);
}

TEST(test_every_zone_agrees_with_the_c_library)
{
    FILE *table = fopen("/usr/share/zoneinfo/zone.tab", "re");
    assert_non_null(table);
    char line[1024], name[64];
    size_t count = 0;
    while (fgets(line, sizeof line, table)) {
        if (line[0] != '#' && sscanf(line, "%*s %*s %63s", name) == 1) {
            compare_with_libc(name);
            count++;
        }
    }
    fclose(table);
    assert_true(count > 300);
}

TEST(test_only_zones_pass)
{
    struct error err;
    assert_int_equal(zone_check("UTC", &err), 0);
    assert_int_equal(zone_check("Etc/GMT+5", &err), 0);

    static const char *const others[] = {
        "", "Europe", "Berlin", "localtime", "/etc/localtime", "Europe/../UTC", "right/UTC",
    };
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        assert_int_equal(zone_check(others[i], &err), -EINVAL);
        assert_contains(err.message, "is not a time zone such as Europe/Berlin");
    }
}

TEST(test_a_file_cut_short_is_refused)
{
    AUTO_BUFFER struct buffer file = {0};
    struct error err;
    assert_int_equal(fs_read_file(AT_FDCWD, "/usr/share/zoneinfo/Europe/Berlin", MIB, &file, &err),
                     0);
    size_t footer = strlen("\nCET-1CEST,M3.5.0,M10.5.0/3\n");
    for (size_t length = 1; length <= file.length; length++) {
        AUTO_FREE char *part = memcpy(xmalloc(length), file.data, length);
        struct zone *zone = NULL;
        assert_int_equal(zone_parse((struct slice){part, length}, &zone),
                         length < file.length - footer ? -EINVAL : 0);
        zone_free(zone);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_zone_agrees_with_the_c_library),
        cmocka_unit_test(test_only_zones_pass),
        cmocka_unit_test(test_a_file_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
