/* The follower and its client, against a peer that plays a script over a real socket. */
#include "client/follower.h"

#include <sys/socket.h>

#include "base/fs.h"
#include "base/net.h"
#include "base/poller.h"
#include "unit.h"

#define OBJECT(name, uid, version)                                                      \
    "{'kind':'Function','metadata':{'namespace':'n','name':'" name "','uid':'" uid "'," \
    "'resourceVersion':'" version "'}}"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"
#define PAGE(items, version, cursor) \
    "{'items':[" items "],'metadata':{'resourceVersion':'" version "','continue':'" cursor "'}}"

static const struct step {
    const char *asked; /* part of the request's first line */
    int status;
    const char *body;
} script[] = {
    {"kinds=functions&member=m", 503, "{}"},
    {"limit=", 200, PAGE(OBJECT("a", "1", "2") "," OBJECT("b", "2", "3"), "3", "n/b")},
    {"continue=n%2Fb", 200, PAGE(OBJECT("c", "3", "5"), "5", "")},
    {"watch=true&resourceVersion=3", 200,
     EVENT("ADDED", OBJECT("c", "3", "4")) EVENT("MODIFIED", OBJECT("c", "3", "5"))
         EVENT("MODIFIED", OBJECT("a", "1", "6")) "{'type':'BOOKMARK','resourceVersion':'7'}\n"},
    {"watch=true&resourceVersion=7", 410, "{}"},
    {"limit=", 200, PAGE(OBJECT("a", "1", "6") "," OBJECT("b", "9", "20"), "21", "")},
    {"watch=true&resourceVersion=21", 200,
     EVENT("DELETED",
           OBJECT("a", "1", "22")) "{'type':'BOOKMARK','resourceVersion':'22','sync':1}\n"},
    {"POST /v1/members/m/ack", 200, "{}"},
};

struct play {
    uv_loop_t loop;
    int listener, connection;
    struct poller *reading;
    size_t step;
    struct buffer told;
    struct follower *follower;
};

static void on_request(int events, void *arg)
{
    (void)events;
    struct play *play = arg;
    const struct step *step = &script[play->step++];
    char request[4096] = "";
    assert_true(read(play->connection, request, sizeof request - 1) > 0);
    assert_contains(request, step->asked);
    assert_contains(request, "Authorization: Bearer token\r\n");

    AUTO_FREE char *reply =
        xasprintf("HTTP/1.1 %d X\r\nConnection: close\r\n\r\n%s", step->status, step->body);
    for (char *quote = reply; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_int_equal(fs_write_all(play->connection, slice_of(reply)), 0);
    poller_free(play->reading);
    close_fd(&play->connection);
    if (play->step == ARRAY_LEN(script))
        uv_stop(&play->loop);
}

static void on_connection(int events, void *arg)
{
    (void)events;
    struct play *play = arg;
    if (play->connection >= 0)
        return;
    play->connection = accept4(play->listener, NULL, NULL, SOCK_CLOEXEC);
    play->reading = poller_new(&play->loop, play->connection, UV_READABLE, on_request, play);
}

static void on_put(json_t *object, void *arg)
{
    buffer_printf(&((struct play *)arg)->told, "+%s%s ", json_text_at(object, "metadata.name", ""),
                  json_text_at(object, "metadata.resourceVersion", ""));
}

static void on_remove(const char *kind, const char *namespace, const char *name, void *arg)
{
    assert_string_equal(kind, "Function");
    assert_string_equal(namespace, "n");
    buffer_printf(&((struct play *)arg)->told, "-%s ", name);
}

static void on_listed(void *arg)
{
    buffer_printf(&((struct play *)arg)->told, "listed ");
}

TEST(only_real_changes_are_reported_across_pages_and_breaks)
{
    static const struct follower_events events = {on_put, on_remove, on_listed};
    static struct play play = {.connection = -1}; /* A follower lives as long as its process. */
    struct error err;

    /* Too long for a socket address, and with a proxy that must not be asked. */
    AUTO_FREE char *folder = xasprintf("%s/%0150d-XXXXXX", fs_temporary_folder(), 0);
    assert_non_null(mkdtemp(folder));
    AUTO_FREE char *address = xasprintf("unix:%s/api.sock", folder);
    setenv("all_proxy", "unknown-scheme://", 1);
    assert_int_equal(net_listen(address, &play.listener, &err), 0);

    uv_loop_init(&play.loop);
    poller_new(&play.loop, play.listener, UV_READABLE, on_connection, &play);
    struct client *client = client_new(&play.loop, address, "token");
    play.follower = follower_start(client, "functions", "m", &events, &play);
    uv_run(&play.loop, UV_RUN_DEFAULT);

    assert_string_equal(buffer_string(&play.told), "+a2 +b3 +c5 listed +a6 -b +b20 -c -a ");
    assert_int_equal(fs_remove_tree(AT_FDCWD, folder, &err), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_real_changes_are_reported_across_pages_and_breaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
