#include "base/log.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log_format.h"
#include "unit.h"

enum { FLOOD = 40000 }; /* lines of about 100 bytes: more than is kept */

/* Runs act in a child whose stderr is ends[1], and which lives until it is ended. Returns once act
 * has, with nothing read yet. */
static pid_t run_logging(void (*act)(void), const int ends[2])
{
    int done[2];
    assert_int_equal(pipe(done), 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(100);
        dup2(ends[1], STDERR_FILENO);
        act();
        if (write(done[1], "", 1) != 1)
            _exit(1);
        for (;; usleep(10000))
            log_info("tick");
    }
    close(done[1]);
    close(ends[1]);
    char byte;
    assert_int_equal(read(done[0], &byte, 1), 1);
    close(done[0]);
    return child;
}

static void end(pid_t child, FILE *log)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    fclose(log);
}

static void flood(void)
{
    for (int i = 0; i < FLOOD; i++)
        log_info("line %060d", i);
}

static void assert_flood_is_accounted_for(const int ends[2])
{
    pid_t child = run_logging(flood, ends);
    FILE *log = fdopen(ends[0], "r");
    char line[200];
    long kept = 0, dropped = 0;
    while (kept + dropped < FLOOD && fgets(line, sizeof line, log)) {
        const char *message = strstr(line, " kaon: ") + strlen(" kaon: ");
        if (slice_starts_with(slice_of(message), SLICE("line ")))
            assert_int_equal(strtol(message + strlen("line "), NULL, 10), dropped + kept++);
        else
            dropped += strtol(strstr(message, "dropped ") + strlen("dropped "), NULL, 10);
    }
    end(child, log);
    assert_in_range(kept, 10000, FLOOD - 1);
    assert_true(kept + dropped >= FLOOD);
}

TEST(test_a_pipe_that_nobody_reads_blocks_nothing)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_flood_is_accounted_for(ends);
}

TEST(test_nor_does_a_socket)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_flood_is_accounted_for(ends);
}

static void log_fields(void)
{
    struct log_entry entry = log_entry_begin("request");
    log_entry_text(&entry, "plain", SLICE("/a"));
    log_entry_text(&entry, "odd", SLICE("a b=\"\n\x1b\u00e9\xc2\x9b"));
    log_entry_number(&entry, "count", 3);
    log_entry_thousandths(&entry, "ms", 1020);
    log_entry_end(&entry);
}

static void log_awkward_text(void)
{
    log_fields();
    log_use_json(true);
    log_fields();
    log_warning("a\\b \xff");
}

#define ODD "\"a b=\\\"\\u000a\\u001b\u00e9\\u009b\""

TEST(test_text_stays_within_its_field_and_line)
{
    static const char *const endings[] = {
        (" kaon: request plain=/a odd=" ODD " count=3 ms=1.020\n"),
        ("Z\",\"level\":\"info\",\"role\":\"kaon\",\"message\":\"request\",\"plain\":\"/a\","
         "\"odd\":" ODD ",\"count\":3,\"ms\":1.020}\n"),
        "Z\",\"level\":\"warning\",\"role\":\"kaon\",\"message\":\"a\\\\b \ufffd\"}\n",
    };
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = run_logging(log_awkward_text, ends);
    FILE *log = fdopen(ends[0], "r");
    char lines[ARRAY_LEN(endings)][200];
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        assert_non_null(fgets(lines[i], sizeof lines[i], log));
    end(child, log);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        assert_contains(lines[i], endings[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pipe_that_nobody_reads_blocks_nothing),
        cmocka_unit_test(test_nor_does_a_socket),
        cmocka_unit_test(test_text_stays_within_its_field_and_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
