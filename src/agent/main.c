/* kaon-agent: the small static program that makes sandboxes and is the first process of each.
 *
 *   kaon-agent locate PACKAGE PROGRAM [ARGUMENT]...   finds the real interpreter, then becomes
 *   kaon-agent launch INTERPRETER                     which forks an agent for each sandbox
 *   kaon-agent refuse REASON                          or says why it cannot
 *   kaon-agent uplink MODE                            gives one sandbox its way out
 *   kaon-agent pod                                    is the first process of a pod's container
 *
 * The exec after locate drops the server's environment, which locating needs and no sandbox may
 * find in its agent's memory. */
#include <sodium.h>
#include <stdio.h>

#include "agent/launcher.h"
#include "agent/pod.h"
#include "base/text.h"
#include "sandbox/interpreter.h"
#include "sandbox/network_uplink.h"

static int locate(const char *package, char **command)
{
    struct error err;
    AUTO_FREE char *path = NULL;
    int r = interpreter_locate(command, package, &path, &err);

    char *argv[] = {"kaon-agent", r == 0 ? "launch" : "refuse", r == 0 ? path : err.message, NULL};
    char *env[] = {NULL};
    execve("/proc/self/exe", argv, env);
    error_set(&err, -errno, "run the launcher");
    return launcher_refuse(err.message);
}

int main(int argc, char **argv)
{
    if (sodium_init() < 0)
        return 1;
    if (argc >= 4 && text_equal(argv[1], "locate"))
        return locate(argv[2], argv + 3);
    if (argc == 3 && text_equal(argv[1], "launch"))
        return launcher_run(argv[2]);
    if (argc == 3 && text_equal(argv[1], "refuse"))
        return launcher_refuse(argv[2]);
    if (argc == 3 && text_equal(argv[1], "uplink"))
        return uplink_run(argv[2]);
    if (argc == 2 && text_equal(argv[1], "pod"))
        return pod_run();

    fputs("kaon-agent is started by `kaon serve`, not by hand\n", stderr);
    return 2;
}
