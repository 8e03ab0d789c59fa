#include "unit.h"

#include "controller/log_files.h"
#include "folder.h"

static const struct log_limits limits = {16 * KIB, 24 * KIB};
static const struct log_filter everything;

static struct log_files *load(void)
{
    struct log_files *files = log_files_new("logs", &limits);
    log_files_load(files);
    return files;
}

static void release(struct log_files **files)
{
    log_files_free(*files);
}
#define AUTO_FILES CLEANUP(release)

static void append(struct log_files *files, const char *uid, const char *request, const char *text)
{
    AUTO_JSON json_t *record = json_pack("{ss ss ss ss}", "time", "2030-01-01T01:00:00+01:00",
                                         "stream", "stdout", "request", request, "text", text);
    AUTO_BUFFER struct buffer line = {0};
    log_format_line(&line, record, &limits);
    struct error err;
    assert_int_equal(log_files_append(files, uid, buffer_slice(&line), &err), 0);
}

static void append_numbers(struct log_files *files, const char *uid, int count)
{
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *text = xasprintf("%d", i);
        append(files, uid, "", text);
    }
}

/* The lines' texts, each followed by a space. */
static char *read_texts(struct log_files *files, const char *uid, const struct log_filter *filter,
                        int64_t offset)
{
    AUTO_BUFFER struct buffer lines = {0};
    while (offset < log_files_end(files, uid))
        log_files_read(files, uid, filter, &offset, &lines);
    assert_true(lines.length <= (size_t)limits.function_bytes);

    struct buffer texts = {0};
    for (struct slice rest = buffer_slice(&lines); rest.length;) {
        AUTO_JSON json_t *record = NULL;
        struct error err;
        assert_int_equal(json_parse(slice_split(&rest, '\n'), &record, &err), 0);
        buffer_printf(&texts, "%s ", json_text_at(record, "text", ""));
    }
    return buffer_take(&texts);
}

static void assert_texts(struct log_files *files, const char *uid, struct log_filter filter,
                         int64_t offset, const char *expected)
{
    AUTO_FREE char *texts = read_texts(files, uid, &filter, offset);
    assert_string_equal(texts, expected);
}

TEST(the_newest_lines_are_kept_without_a_gap)
{
    AUTO_FILES struct log_files *files = load();
    append_numbers(files, "f", 1000);

    AUTO_FREE char *texts = read_texts(files, "f", &everything, 0);
    long expected = strtol(texts, NULL, 10);
    assert_in_range(expected, 700, 850);
    for (char *at = texts; *at; at++)
        assert_int_equal(strtol(at, &at, 10), expected++);
    assert_int_equal(expected, 1000);

    AUTO_FREE char *tail =
        read_texts(files, "f", &everything, log_files_tail(files, "f", &everything, 100));
    assert_string_equal(tail, strstr(texts, "900 "));
}

TEST(the_total_bound_takes_from_the_oldest_log_first)
{
    AUTO_FILES struct log_files *files = load();
    append(files, "old", "", "x");
    append_numbers(files, "busy", 1000);
    assert_texts(files, "old", everything, 0, "x ");

    append_numbers(files, "new", 200);
    assert_texts(files, "old", everything, 0, "");
    AUTO_FREE char *texts = read_texts(files, "new", &everything, 0);
    assert_int_equal(strtol(texts, NULL, 10), 0);
}

TEST(a_line_cannot_outgrow_the_log_or_pose_as_another_request)
{
    AUTO_FILES struct log_files *files = load();
    AUTO_FREE char *huge = memset(xcalloc(100001, 1), '\1', 100000);
    append(files, "f", "", huge);
    AUTO_FREE char *kept = read_texts(files, "f", &everything, 0);
    assert_in_range(strlen(kept), 1000, 4000);

    append(files, "g", "ab", "\",\"request\":\"a\"");
    append(files, "g", "a", "real");
    assert_texts(files, "g", (struct log_filter){.request = "a"}, 0, "real ");
    assert_texts(files, "g", (struct log_filter){"2030-01-01T00:00:00.000Z", "a"}, 0, "real ");
    assert_texts(files, "g", (struct log_filter){"2030-01-01T00:00:00.001Z", "a"}, 0, "");
}

TEST(a_restart_skips_a_torn_line_and_drops_the_logs_of_deleted_functions)
{
    struct log_files *before = load();
    append_numbers(before, "f", 3);
    append_numbers(before, "deleted", 1);
    int64_t start = log_files_tail(before, "f", &everything, 3);
    AUTO_FREE char *path = xasprintf("logs/f/%016jd.ndjson", (intmax_t)start);
    assert_int_equal(truncate(path, log_files_end(before, "f") - start - 5), 0);
    log_files_free(before);

    AUTO_FILES struct log_files *files = load();
    AUTO_MAP struct map uids = {0};
    map_put(&uids, SLICE("f"), files);
    log_files_keep_only(files, &uids);
    append(files, "f", "", "after");
    assert_texts(files, "f", everything, 0, "0 1 after ");
    assert_texts(files, "f", everything, log_files_tail(files, "f", &everything, 2), "1 after ");
    assert_int_equal(access("logs/deleted", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_newest_lines_are_kept_without_a_gap),
        IN_FOLDER(the_total_bound_takes_from_the_oldest_log_first),
        IN_FOLDER(a_line_cannot_outgrow_the_log_or_pose_as_another_request),
        IN_FOLDER(a_restart_skips_a_torn_line_and_drops_the_logs_of_deleted_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
