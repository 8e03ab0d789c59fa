/* kaon-pod: what runs from Kaon's own image in a pod for user code. See docs/pods.md. */
#include <malloc.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/log_format.h"
#include "base/text.h"
#include "pod/build.h"
#include "pod/furnish.h"
#include "pod/gate.h"

static const struct {
    const char *name;
    int (*run)(struct error *err);
} commands[] = {
    {"build", build_run},
    {"furnish", furnish_run},
    {"gate", gate_run},
    {"image", gate_run_for_image},
};

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    umask(022); /* What we write is for another user to read. */

    /* There is one of us in every pod, so threads and their heaps are few. */
    setenv("UV_THREADPOOL_SIZE", "2", true);
    mallopt(M_ARENA_MAX, 1);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int argc, char **argv)
{
    if (sodium_init() < 0)
        return 1;
    for (size_t i = 0; argc == 2 && i < ARRAY_LEN(commands); i++) {
        if (!text_equal(argv[1], commands[i].name))
            continue;
        log_set_name(commands[i].name);
        log_use_format_of_environment();
        prepare_process();

        struct error err;
        if (commands[i].run(&err) == 0)
            return 0;
        log_error("%s", err.message);
        return 1;
    }
    fputs("kaon-pod is started by Kubernetes, not by hand\n", stderr);
    return 2;
}
