/* Campaigns against an API that plays a script. */
#include "client/leadership.h"

#include "base/clock.h"
#include "base/net.h"
#include "http/server.h"
#include "unit.h"

struct step {
    const char *method; /* NULL ends the script */
    int status, fence;
    const char *holder;
};

struct play {
    uv_loop_t loop;
    const struct step *next;
    struct leadership *leadership;
    struct buffer told;
};

static void on_request(struct http_request *request, void *arg)
{
    struct play *play = arg;
    const struct step *step = play->next++;
    assert_non_null(step->method);
    assert_true(slice_equal(request->method, slice_of(step->method)));
    assert_true(slice_equal(request->path, SLICE("/v1/leases/job")));

    struct slice fence = http_request_header(request, SLICE("kaon-fence"));
    if (fence.data)
        buffer_printf(&play->told, "%.*s ", SLICE_ARGS(fence));
    AUTO_JSON json_t *lease =
        step->holder ? json_pack("{ss si}", "holder", step->holder, "fence", step->fence)
                     : json_object();
    http_respond_json(request, step->status, lease);
}

static void on_won(int64_t fence, void *arg)
{
    struct play *play = arg;
    buffer_printf(&play->told, "won %d ", (int)fence);
    uv_stop(&play->loop);
}

static void on_lost(void *arg)
{
    struct play *play = arg;
    buffer_printf(&play->told, "lost ");
    uv_stop(&play->loop);
}

static void on_resigned(void *arg)
{
    struct play *play = arg;
    buffer_printf(&play->told, "resigned ");
    uv_stop(&play->loop);
}

/* play must be static, since a campaign lives as long as its process. */
static void campaign_until_won(struct play *play, const struct step *script)
{
    static const struct leadership_events events = {on_won, on_lost};
    struct error err;
    int listener;
    assert_int_equal(net_listen("127.0.0.1:0", &listener, &err), 0);
    AUTO_FREE char *address = net_local_address(listener);

    uv_loop_init(&play->loop);
    play->next = script;
    struct http_server_options options = {
        .header_timeout_ms = MINUTE_MS,
        .client_timeout_ms = MINUTE_MS,
        .keep_alive_ms = MINUTE_MS,
        .on_request = on_request,
        .arg = play,
    };
    http_server_new(&play->loop, listener, &options);
    struct client *client = client_new(&play->loop, address, "token");
    play->leadership = leadership_start(client, "job", "us", NULL, &events, play);
    uv_run(&play->loop, UV_RUN_DEFAULT);
}

TEST(a_standby_only_looks_until_the_lease_is_free_and_gives_it_up_at_the_end)
{
    static const struct step script[] = {
        {"PUT", 409, 3, "other"}, {"GET", 200, 3, "other"}, {"GET", 404},
        {"PUT", 200, 7, "us"},    {"DELETE", 503},          {0},
    };
    static struct play play;
    campaign_until_won(&play, script);
    leadership_resign(play.leadership, on_resigned, &play);
    uv_run(&play.loop, UV_RUN_DEFAULT);
    assert_string_equal(buffer_string(&play.told), "won 7 job/7 resigned ");
}

TEST(a_leader_outlasts_an_outage_but_not_a_lapse)
{
    static const struct step script[] = {
        {"PUT", 200, 7, "us"}, {"PUT", 503}, {"PUT", 200, 9, "us"}, {0}};
    static struct play play;
    campaign_until_won(&play, script);
    uv_run(&play.loop, UV_RUN_DEFAULT);
    assert_string_equal(buffer_string(&play.told), "won 7 job/7 job/7 lost ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_standby_only_looks_until_the_lease_is_free_and_gives_it_up_at_the_end),
        cmocka_unit_test(a_leader_outlasts_an_outage_but_not_a_lapse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
