#include "http/tray.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "unit.h"

struct ends {
    struct tray *client, *server;
    int fd;
};

static struct ends open_ends(void)
{
    struct ends ends;
    ends.client = tray_create(&ends.fd);
    assert_false(tray_is_accepted(ends.client));
    ends.server = tray_accept(ends.fd);
    assert_true(tray_is_accepted(ends.client));
    return ends;
}

static void close_ends(struct ends *ends)
{
    tray_free(ends->client);
    tray_free(ends->server);
    close(ends->fd);
}
#define AUTO_ENDS CLEANUP(close_ends)

static bool offer(struct ends *ends, const char *request)
{
    return tray_offer(ends->client, slice_of(request), (struct slice){0});
}

static bool takes(struct ends *ends, const char *request)
{
    return slice_equal(tray_take(ends->server), slice_of(request));
}

TEST(offers_are_taken_in_order_and_whole)
{
    AUTO_ENDS struct ends ends = open_ends();
    assert_true(tray_offer(ends.client, SLICE("head "), SLICE("body")));
    assert_true(offer(&ends, "second"));
    assert_true(takes(&ends, "head body"));
    assert_true(takes(&ends, "second"));
    assert_null(tray_take(ends.server).data);
}

TEST(only_what_was_not_taken_is_withdrawn)
{
    AUTO_ENDS struct ends ends = open_ends();
    offer(&ends, "a");
    offer(&ends, "b");
    offer(&ends, "c");
    assert_true(takes(&ends, "a"));
    tray_withdraw(ends.client);
    assert_int_equal(tray_count_offers(ends.client), 1);
    assert_true(offer(&ends, "d"));
    assert_true(takes(&ends, "d"));
    assert_null(tray_take(ends.server).data);
}

TEST(a_request_that_was_looked_for_goes_on_the_connection)
{
    AUTO_ENDS struct ends ends = open_ends();
    assert_null(tray_take(ends.server).data);
    assert_false(offer(&ends, "late"));
    assert_false(offer(&ends, "later"));
    tray_advance(ends.client);
    assert_false(tray_withdraw_current(ends.client));
    assert_true(offer(&ends, "next"));
    assert_true(takes(&ends, "next"));
}

TEST(the_current_request_is_withdrawn_only_if_unseen)
{
    AUTO_ENDS struct ends ends = open_ends();
    offer(&ends, "seen");
    offer(&ends, "unseen");
    assert_true(takes(&ends, "seen"));
    tray_advance(ends.client);
    assert_false(tray_withdraw_current(ends.client));
    tray_advance(ends.client);
    assert_true(tray_withdraw_current(ends.client));
    assert_null(tray_take(ends.server).data);
}

TEST(a_full_tray_spares_the_cell_of_the_current_request)
{
    AUTO_ENDS struct ends ends = open_ends();
    while (offer(&ends, "a"))
        continue;
    assert_int_equal(tray_count_offers(ends.client), TRAY_CELLS - 1);
    tray_advance(ends.client);
    assert_true(offer(&ends, "a"));
    assert_false(offer(&ends, "a"));
}

TEST(a_server_can_neither_shrink_the_tray_nor_give_back_what_it_took)
{
    AUTO_ENDS struct ends ends = open_ends();
    assert_int_equal(ftruncate(ends.fd, 0), -1);

    offer(&ends, "a");
    assert_true(takes(&ends, "a"));
    tray_withdraw(ends.client);
    assert_int_equal(pwrite(ends.fd, &(int64_t){2}, sizeof(int64_t), 2 * 4096L), sizeof(int64_t));
    tray_withdraw(ends.client);
    assert_int_equal(tray_count_offers(ends.client), 1);
}

TEST(a_server_that_keeps_the_descriptor_keeps_none_of_our_memory)
{
    AUTO_ENDS struct ends ends = open_ends();
    offer(&ends, "a");
    tray_free(take_ptr(&ends.client));
    struct stat status;
    assert_int_equal(fstat(ends.fd, &status), 0);
    assert_int_equal(status.st_blocks, 0);
}

TEST(another_file_is_no_tray)
{
    AUTO_CLOSE int fd = memfd_create("other", MFD_CLOEXEC);
    assert_null(tray_accept(fd));
}

enum { RACED_JOBS = 2000 };

/* The atomics stand in for the connection. */
struct race {
    struct ends ends;
    _Atomic int sent, replies;
    int served[RACED_JOBS + 1];
};

static void *serve_jobs(void *arg)
{
    struct race *race = arg;
    for (int count = 1; count <= RACED_JOBS; count++) {
        int job = 0;
        struct slice taken = tray_take(race->ends.server);
        if (taken.data)
            memcpy(&job, taken.data, sizeof job);
        while (!job && !(job = atomic_exchange(&race->sent, 0)))
            usleep(1);
        race->served[count] = job;
        race->replies++;
    }
    return NULL;
}

TEST(in_a_race_every_request_is_served_once_and_in_order)
{
    static struct race race = {.replies = 1};
    race.ends = open_ends();
    pthread_t server;
    assert_int_equal(pthread_create(&server, NULL, serve_jobs, &race), 0);

    struct tray *tray = race.ends.client;
    for (int current = 0, step = 0; current < RACED_JOBS; step++) {
        int next = current + 1 + (int)tray_count_offers(tray);
        if (next <= RACED_JOBS)
            tray_offer(tray, (struct slice){(char *)&next, sizeof next}, (struct slice){0});
        if (step % 7 == 0)
            tray_withdraw(tray);
        if (step % 64 == 0)
            usleep(1);
        if (race.replies <= current)
            continue;
        if (tray_count_offers(tray) == 0)
            race.sent = current + 1;
        tray_advance(tray);
        current++;
    }
    pthread_join(server, NULL);
    for (int job = 1; job <= RACED_JOBS; job++)
        assert_int_equal(race.served[job], job);
    close_ends(&race.ends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offers_are_taken_in_order_and_whole),
        cmocka_unit_test(only_what_was_not_taken_is_withdrawn),
        cmocka_unit_test(a_request_that_was_looked_for_goes_on_the_connection),
        cmocka_unit_test(the_current_request_is_withdrawn_only_if_unseen),
        cmocka_unit_test(a_full_tray_spares_the_cell_of_the_current_request),
        cmocka_unit_test(a_server_can_neither_shrink_the_tray_nor_give_back_what_it_took),
        cmocka_unit_test(a_server_that_keeps_the_descriptor_keeps_none_of_our_memory),
        cmocka_unit_test(another_file_is_no_tray),
        cmocka_unit_test(in_a_race_every_request_is_served_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
