/* etcd_server.h: a real etcd of one member, from the PATH, which ends with the test program. */
#pragma once

#include "unit.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/fs.h"
#include "client/client.h"

struct etcd_server {
    pid_t pid;
    char *folder, *endpoint;
};

/* On a loopback address of this process's own, where no other can take the port meanwhile. */
static inline char *free_endpoint(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(0x7f400000 | (uint32_t)getpid())}};
    socklen_t size = sizeof address;
    AUTO_CLOSE int probe = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(probe, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(probe, (struct sockaddr *)&address, &size), 0);
    return xasprintf("%s:%d", inet_ntoa(address.sin_addr), ntohs(address.sin_port));
}

static inline void keep_reply(const struct client_reply *reply, void *arg)
{
    *(json_t **)arg = json_incref(reply->json);
}

/* The caller owns the reply, which is NULL if none came. */
static inline json_t *etcd_server_post(const struct etcd_server *server, const char *path,
                                       const char *body)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct client *client = client_new(&loop, server->endpoint, NULL);
    json_t *pending = json_null(), *reply = pending;
    client_send(client, &(struct client_request){"POST", path, .body = slice_of(body)}, keep_reply,
                &reply);
    while (reply == pending)
        uv_run(&loop, UV_RUN_ONCE);
    client_free(client);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return reply;
}

static inline bool etcd_server_accepts(const struct etcd_server *server, const char *path,
                                       const char *body)
{
    AUTO_JSON json_t *reply = etcd_server_post(server, path, body);
    return reply && !json_at(reply, "code");
}

static inline void etcd_server_set_alarm(const struct etcd_server *server, const char *action)
{
    AUTO_FREE char *body = xasprintf("{\"action\": \"%s\", \"alarm\": \"NOSPACE\"}", action);
    assert_true(etcd_server_accepts(server, "/v3/maintenance/alarm", body));
}

static inline void etcd_server_start(struct etcd_server *server)
{
    server->folder = xasprintf("%s/kaon-etcd-XXXXXX", fs_temporary_folder());
    assert_non_null(mkdtemp(server->folder));
    if (!server->endpoint)
        server->endpoint = free_endpoint();
    AUTO_FREE char *peer = free_endpoint();
    AUTO_FREE char *peer_url = xasprintf("http://%s", peer);
    AUTO_FREE char *url = xasprintf("http://%s", server->endpoint);

    server->pid = fork();
    if (server->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("etcd", "etcd", "--data-dir", server->folder, "--listen-client-urls", url,
               "--advertise-client-urls", url, "--listen-peer-urls", peer_url, "--logger=zap",
               "--log-level=fatal", "--heartbeat-interval=10", "--election-timeout=100", NULL);
        perror("run etcd");
        _exit(1);
    }
    int64_t deadline_ms = clock_now_ms() + MINUTE_MS;
    while (!etcd_server_accepts(server, "/v3/kv/range", "{\"key\": \"AA==\"}")) {
        assert_true(waitpid(server->pid, NULL, WNOHANG) == 0 && clock_now_ms() < deadline_ms);
        uv_sleep(20);
    }
}

/* Its data goes. Started again, it has the same endpoint. */
static inline void etcd_server_stop(struct etcd_server *server)
{
    struct error err;
    kill(server->pid, SIGKILL);
    waitpid(server->pid, NULL, 0);
    assert_int_equal(fs_remove_tree(AT_FDCWD, server->folder, &err), 0);
    free(take_ptr(&server->folder));
}
