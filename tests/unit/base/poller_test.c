#include "unit.h"

#include <sys/socket.h>

#include "base/alloc.h"
#include "base/poller.h"

enum { ROUNDS = 3, CLIENTS = ROUNDS * POLLER_TURNS };

struct client {
    int near, far;
    struct poller *poller;
    int turns, events;
    struct client *rival; /* whose poller it frees in its turn */
};

static struct poller_line *line;
static struct client clients[CLIENTS];

static void on_ready(int events, void *arg)
{
    struct client *client = arg;
    client->turns++;
    client->events = events;
    if (client->rival)
        poller_free(take_ptr(&client->rival->poller));
}

static int connect_clients(void **state)
{
    (void)state;
    line = line ?: poller_line_new(uv_default_loop());
    for (size_t i = 0; i < CLIENTS; i++) {
        int ends[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        clients[i] = (struct client){.near = ends[0], .far = ends[1]};
        clients[i].poller = poller_new_in(line, ends[0], UV_READABLE, on_ready, &clients[i]);
    }
    return 0;
}

static int close_clients(void **state)
{
    (void)state;
    for (size_t i = 0; i < CLIENTS; i++) {
        poller_free(clients[i].poller);
        close_fd(&clients[i].near);
        close_fd(&clients[i].far);
    }
    return 0;
}

static void speak(const struct client *client)
{
    assert_int_equal(write(client->far, "x", 1), 1);
}

static void go_round(void)
{
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

TEST(all_have_a_turn_before_any_has_a_second)
{
    for (size_t i = 0; i < CLIENTS; i++)
        speak(&clients[i]);
    for (size_t round = 1; round <= ROUNDS; round++) {
        go_round();
        for (size_t i = 0; i < CLIENTS; i++)
            assert_int_equal(clients[i].turns, i < round * POLLER_TURNS);
    }
}

TEST(one_that_is_freed_loses_its_turn)
{
    clients[0].rival = &clients[1];
    speak(&clients[0]);
    speak(&clients[1]);
    go_round();
    assert_int_equal(clients[0].turns, 1);
    assert_int_equal(clients[1].turns, 0);
}

TEST(only_wanted_events_are_reported)
{
    struct client *client = &clients[0];
    speak(client);
    poller_set(client->poller, 0);
    go_round();
    assert_int_equal(client->turns, 0);

    poller_set(client->poller, UV_WRITABLE);
    go_round();
    assert_int_equal(client->events, UV_WRITABLE);

    poller_set(client->poller, UV_READABLE | UV_WRITABLE);
    go_round();
    assert_int_equal(client->events, UV_READABLE | UV_WRITABLE);
}

TEST(a_hang_up_reports_whatever_is_wanted)
{
    poller_set(clients[0].poller, UV_PRIORITIZED);
    close_fd(&clients[0].far);
    go_round();
    assert_int_equal(clients[0].events, UV_PRIORITIZED);
}

#define WITH_CLIENTS(test) cmocka_unit_test_setup_teardown(test, connect_clients, close_clients)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CLIENTS(all_have_a_turn_before_any_has_a_second),
        WITH_CLIENTS(one_that_is_freed_loses_its_turn),
        WITH_CLIENTS(only_wanted_events_are_reported),
        WITH_CLIENTS(a_hang_up_reports_whatever_is_wanted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
