#include "triggers/redis/lookup.h"

#include "base/work.h"

enum { DEFAULT_PORT = 6379 };

static void on_thread(void *arg)
{
    struct lookup *lookup = arg;
    if (lookup->peer.tls) {
        /* hiredis's own contexts read only files, and check no host name. */
        lookup->tls = SSL_CTX_new(TLS_client_method());
        if (!lookup->tls) {
            error_say(&lookup->err, -EIO, "cannot start OpenSSL");
            return;
        }
        if (peer_secure(&lookup->peer, lookup->tls, &lookup->err) < 0)
            return;
    } else if (peer_allow_plain(&lookup->peer, &lookup->err) < 0) {
        return;
    }

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    int r = getaddrinfo(lookup->peer.host, NULL, &hints, &found);
    if (r == 0)
        lookup->addresses = found;
    else
        error_say(&lookup->err, -EHOSTUNREACH, "%s", gai_strerror(r));
}

static void on_loop(void *arg)
{
    struct lookup *lookup = arg;
    lookup->running = false;
    if (lookup->done)
        lookup->done(lookup->arg);
    else
        lookup_free(lookup);
}

struct lookup *lookup_start(const struct source_options *options, void (*done)(void *arg),
                            void *arg)
{
    struct lookup *lookup = xmalloc(sizeof *lookup);
    *lookup = (struct lookup){
        .peer = peer_of(options, DEFAULT_PORT, DEFAULT_PORT),
        .running = true,
        .done = done,
        .arg = arg,
    };
    work_submit(options->loop, on_thread, on_loop, lookup);
    return lookup;
}

void lookup_free(struct lookup *lookup)
{
    lookup->done = NULL;
    if (lookup->running)
        return;

    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    SSL_CTX_free(lookup->tls);
    peer_release(&lookup->peer);
    free(lookup);
}
