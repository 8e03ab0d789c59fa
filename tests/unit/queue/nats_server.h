/* nats_server.h: a real nats-server with JetStream, on loopback. */
#pragma once

#include "unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <uv.h>

#include "base/clock.h"
#include "base/fs.h"

struct nats_server {
    pid_t pid;
    int port;
};

static inline void nats_server_exec(pid_t parent, const char *folder)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && chdir(folder) == 0) {
        execlp("nats-server", "nats-server", "-c", "nats.conf", NULL);
        execl("/usr/sbin/nats-server", "nats-server", "-c", "nats.conf", NULL);
    }
    _exit(127);
}

/* Started again, it has the same port and the same data. settings go in its configuration. */
static inline void nats_server_start(struct nats_server *server, const char *folder,
                                     const char *settings)
{
    static const char listening[] = "client connections on 127.0.0.1:";
    struct error err;
    AUTO_CLOSE int dir = open(folder, O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *config = xasprintf("host: 127.0.0.1\nport: %d\nlog_file: nats.log\n"
                                       "jetstream {store_dir: \".\", max_file_store: 64G}\n%s\n",
                                       server->port ?: -1, settings);
    assert_int_equal(fs_replace_file(dir, "nats.conf", 0600, slice_of(config), &err), 0);
    unlinkat(dir, "nats.log", 0);

    pid_t parent = getpid();
    server->pid = fork();
    assert_true(server->pid >= 0);
    if (server->pid == 0)
        nats_server_exec(parent, folder);

    for (int64_t deadline_ms = clock_now_ms() + MINUTE_MS;; uv_sleep(2)) {
        AUTO_BUFFER struct buffer log = {0};
        fs_read_file(dir, "nats.log", MIB, &log, &err);
        if (strstr(buffer_string(&log), "Server is ready")) {
            server->port = (int)strtol(strstr(log.data, listening) + strlen(listening), NULL, 10);
            return;
        }
        if (waitpid(server->pid, NULL, WNOHANG) || clock_now_ms() > deadline_ms)
            fail_msg("nats-server did not start; is it installed?\n%s", log.data);
    }
}

static inline void nats_server_kill(struct nats_server *server)
{
    if (server->pid > 0 && kill(server->pid, SIGKILL) == 0)
        waitpid(server->pid, NULL, 0);
    server->pid = 0;
}
