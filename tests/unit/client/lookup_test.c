/* The client, while a name server does not answer. */
#include <curl/curl.h>
#include <netdb.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "client/client.h"
#include "unit.h"

enum { PATIENCE_S = 60 };

static sem_t may_answer;
static atomic_bool was_asked, has_answered;

/* Takes the place of the C library's, for libcurl too. */
__attribute__((visibility("default"))) int getaddrinfo(const char *name, const char *service,
                                                       const struct addrinfo *req,
                                                       struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    was_asked = true;
    sem_timedwait(&may_answer, &(struct timespec){clock_wall_ms() / SECOND_MS + PATIENCE_S});
    has_answered = true;
    return EAI_AGAIN;
}

static void on_done(const struct client_reply *reply, void *arg)
{
    (void)arg;
    fail_msg("the call ended: %s", reply->error.message);
}

TEST(giving_up_on_a_call_does_not_wait_for_its_lookup)
{
    if (!CURL_AT_LEAST_VERSION(7, 87, 0))
        skip();
    uv_loop_t loop;
    uv_loop_init(&loop);
    sem_init(&may_answer, 0, 0);
    struct client *client = client_new(&loop, "etcd.invalid:2379", NULL);
    client_go_direct(client);
    struct client_request request = {.path = "/", .timeout_ms = PATIENCE_S * SECOND_MS};
    struct client_call *call = client_send(client, &request, on_done, NULL);
    while (!was_asked)
        uv_run(&loop, UV_RUN_ONCE);

    client_cancel(call);
    assert_false(has_answered);

    sem_post(&may_answer);
    client_free(client);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(giving_up_on_a_call_does_not_wait_for_its_lookup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
