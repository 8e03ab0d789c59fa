#include "router/jwks.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "base/units.h"
#include "client/client.h"

/* As keys age they are fetched anew in the background, then while requests wait, and at last they
 * are given up even if the provider cannot be reached. */
#define RENEW_MS (5 * MINUTE_MS)
#define STALE_MS (10 * MINUTE_MS)
#define EXPIRED_MS (24 * HOUR_MS)

enum {
    FETCH_TIMEOUT_MS = 5000,
    PAUSE_MS = 3000, /* between fetches, since anyone can send a token with an unknown kid */
    LARGEST_SET = 256 * KIB,
};

struct jwks {
    char *url;
    const char *path; /* within url */
    struct client *client;
    void (*on_fetched)(void *arg);
    void *arg;

    struct client_call *call;
    struct timer *deadline;
    struct buffer body;

    struct jwt_keys *keys; /* or NULL */
    int64_t fetched_ms, next_fetch_ms;
    bool is_failing;
};

/* cause is NULL for success. */
static void end_fetch(struct jwks *jwks, const char *cause)
{
    if (cause && !jwks->is_failing)
        log_warning("cannot get the keys at %s: %s", jwks->url, cause);
    jwks->is_failing = cause != NULL;
    jwks->next_fetch_ms = clock_now_ms() + PAUSE_MS;
    jwks->call = NULL;
    timer_stop(jwks->deadline);
    buffer_release(&jwks->body);
    jwks->on_fetched(jwks->arg);
}

static int on_data(struct slice bytes, void *arg)
{
    struct jwks *jwks = arg;
    if (jwks->body.length + bytes.length > LARGEST_SET)
        return -EFBIG;
    buffer_append(&jwks->body, bytes);
    return 0;
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct jwks *jwks = arg;
    struct jwt_keys *keys;
    struct error err = reply->error;
    if (reply->result < 0 ||
        jwt_keys_from_set(slice_of(buffer_string(&jwks->body)), &keys, &err) < 0) {
        end_fetch(jwks, err.message);
        return;
    }
    jwt_keys_free(jwks->keys);
    jwks->keys = keys;
    jwks->fetched_ms = clock_now_ms();
    end_fetch(jwks, NULL);
}

static void on_deadline(void *arg)
{
    struct jwks *jwks = arg;
    AUTO_FREE char *cause = xasprintf("it took over %s", duration_format(FETCH_TIMEOUT_MS).text);
    client_cancel(jwks->call);
    end_fetch(jwks, cause);
}

bool jwks_refresh(struct jwks *jwks)
{
    if (!jwks->call && clock_now_ms() >= jwks->next_fetch_ms) {
        struct client_request request = {.path = jwks->path, .on_data = on_data};
        jwks->call = client_send(jwks->client, &request, on_reply, jwks);
        timer_start(jwks->deadline, FETCH_TIMEOUT_MS);
    }
    return jwks->call != NULL;
}

int jwks_keys(struct jwks *jwks, const struct jwt_keys **ret)
{
    int64_t age_ms = jwks->keys ? clock_now_ms() - jwks->fetched_ms : EXPIRED_MS;
    bool is_fetching = age_ms >= RENEW_MS && jwks_refresh(jwks);
    if (age_ms >= EXPIRED_MS)
        return is_fetching ? -EAGAIN : -ENOKEY;
    if (age_ms >= STALE_MS && is_fetching && !jwks->is_failing)
        return -EAGAIN;
    *ret = jwks->keys;
    return 0;
}

struct jwks *jwks_new(uv_loop_t *loop, const char *url, const char *authority,
                      void (*on_fetched)(void *arg), void *arg)
{
    struct jwks *jwks = xmalloc(sizeof *jwks);
    *jwks = (struct jwks){
        .url = xstrdup(url),
        .on_fetched = on_fetched,
        .arg = arg,
        .deadline = timer_new(loop, on_deadline, jwks),
    };
    jwks->path = strchrnul(strstr(jwks->url, "://") + strlen("://"), '/');
    AUTO_FREE char *server = xstrndup(url, (size_t)(jwks->path - jwks->url));
    jwks->client = client_new(loop, server, NULL);
    client_set_tls(jwks->client, &(struct client_tls){.ca = authority});
    client_set_header(jwks->client, "User-Agent", "kaon/" KAON_VERSION);
    return jwks;
}

void jwks_free(struct jwks *jwks)
{
    if (!jwks)
        return;
    client_free(jwks->client);
    timer_free(jwks->deadline);
    buffer_release(&jwks->body);
    jwt_keys_free(jwks->keys);
    free(jwks->url);
    free(jwks);
}
