/* The client, against a server that the test plays on a socket of its own. */
#include "client/client.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/fs.h"
#include "unit.h"

struct scene {
    uv_loop_t loop;
    char folder[32];
    struct sockaddr_un address;
    int listener;
    struct client *client;

    bool is_done;
    struct client_reply reply;
};

static int set_up(void **fixture)
{
    struct scene *scene = *fixture = xmalloc(sizeof *scene);
    *scene = (struct scene){.folder = "/tmp/kaon-client-XXXXXX", .address.sun_family = AF_UNIX};
    assert_non_null(mkdtemp(scene->folder));
    snprintf(scene->address.sun_path, sizeof scene->address.sun_path, "%s/api", scene->folder);
    scene->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(scene->listener, (void *)&scene->address, sizeof scene->address), 0);
    assert_int_equal(listen(scene->listener, 1), 0);

    uv_loop_init(&scene->loop);
    AUTO_FREE char *address = xasprintf("unix:%s", scene->address.sun_path);
    scene->client = client_new(&scene->loop, address, NULL);
    return 0;
}

static int tear_down(void **fixture)
{
    AUTO_FREE struct scene *scene = *fixture;
    client_free(scene->client);
    uv_run(&scene->loop, UV_RUN_DEFAULT);
    json_decref(scene->reply.headers);
    close(scene->listener);
    unlink(scene->address.sun_path);
    rmdir(scene->folder);
    return uv_loop_close(&scene->loop);
}

static void on_done(const struct client_reply *reply, void *arg)
{
    struct scene *scene = arg;
    scene->is_done = true;
    scene->reply = *reply;
    json_incref(reply->headers);
}

static void await_reply(struct scene *scene)
{
    while (!scene->is_done)
        uv_run(&scene->loop, UV_RUN_ONCE);
}

/* Returns a connection on which a request has begun to arrive. */
static int await_request(struct scene *scene)
{
    int peer = -1;
    char first;
    while (!scene->is_done && (peer < 0 || recv(peer, &first, 1, MSG_DONTWAIT) != 1)) {
        uv_run(&scene->loop, UV_RUN_NOWAIT);
        if (peer < 0)
            peer = accept4(scene->listener, NULL, NULL, SOCK_CLOEXEC);
    }
    assert_false(scene->is_done);
    return peer;
}

static void only_the_final_reply_gives_headers(void **fixture)
{
    struct scene *scene = *fixture;
    client_send(scene->client, &(struct client_request){.path = "/"}, on_done, scene);
    AUTO_CLOSE int peer = await_request(scene);
    fs_write_all(peer, SLICE("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\nRetry-After: 9\r\n\r\n"
                             "HTTP/1.1 429 Wait: too many\r\nRetry-After: 2\r\n"
                             "Content-Length: 0\r\n\r\n"));
    await_reply(scene);

    assert_int_equal(scene->reply.status, 429);
    assert_int_equal(json_object_size(scene->reply.headers), 2);
    assert_int_equal(client_retry_after_ms(scene->reply.headers), 2000);
}

static void a_file_that_shrinks_ends_its_call_at_once(void **fixture)
{
    struct scene *scene = *fixture;
    AUTO_CLOSE int file = memfd_create("body", MFD_CLOEXEC);
    assert_int_equal(ftruncate(file, 100), 0);
    struct client_request request = {.method = "PUT", .path = "/", .file = &file};
    client_send(scene->client, &request, on_done, scene);
    assert_int_equal(ftruncate(file, 50), 0);
    await_reply(scene);

    assert_int_equal(scene->reply.result, -EIO);
    assert_contains(scene->reply.error.message, "could not be read to its end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_the_final_reply_gives_headers, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_that_shrinks_ends_its_call_at_once, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
