#include "agent/pod.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/toolbox.h"
#include "base/text.h"
#include "model/pod_setup.h"
#include "sandbox/interpreter.h"
#include "sandbox/packet.h"

enum { LONGEST_PAUSE_MS = 1000 };

/* The descriptors of the gate's launch message. A build has no listener. */
enum { LAUNCH_LOG, LAUNCH_LISTENER };

/* The gate's container may start after ours. If ours has been restarted the gate never answers,
 * and the pod is removed. -1 once we are asked to end. */
static int await_gate(const sigset_t *terminate)
{
    AUTO_FREE char *path = pod_path(POD_AGENT_SOCKET);
    for (int64_t waited_ms = 0;;) {
        int gate;
        struct error ignored;
        if (packet_connect(path, &gate, &ignored) == 0)
            return gate;

        int64_t pause_ms = CLAMP(waited_ms / 16, 1, LONGEST_PAUSE_MS);
        struct timespec pause = {pause_ms / 1000, pause_ms % 1000 * 1000000};
        if (sigtimedwait(terminate, NULL, &pause) > 0)
            return -1;
        waited_ms += pause_ms;
    }
}

/* The kernel may kill us along with the function, so the gate gets the file that would say so. */
static void greet(int gate)
{
    static const char *const counters[] = {"/sys/fs/cgroup/memory.events",
                                           "/sys/fs/cgroup/memory/memory.oom_control"};
    AUTO_CLOSE int counter = -1;
    for (size_t i = 0; counter < 0 && i < ARRAY_LEN(counters); i++) {
        AUTO_FREE char *path = pod_path(counters[i]);
        counter = open(path, O_RDONLY | O_CLOEXEC);
    }
    AUTO_JSON json_t *hello = json_pack("{ss}", "type", "hello");
    packet_send(gate, hello, &counter, counter >= 0);
}

/* What Kubernetes and the container's runtime add to the image's own variables, and ours. */
static bool is_foreign(struct slice name)
{
    return slice_starts_with(name, SLICE("KAON_")) ||
           slice_starts_with(name, SLICE("KUBERNETES_")) || slice_equal(name, SLICE("HOSTNAME"));
}

static json_t *image_variables(void)
{
    /* Our user is in no image's /etc/passwd, and most libraries then ask this. */
    json_t *variables = json_pack("{ss}", "USER", "function");
    for (char **entry = environ; *entry; entry++) {
        struct slice value = slice_of(*entry);
        struct slice name = slice_split(&value, '=');
        if (!is_foreign(name))
            json_object_setn_new(variables, name.data, name.length, json_text(value));
    }
    return variables;
}

static int find_interpreter(json_t *command, struct command_places *places, struct error *err)
{
    const char *name = json_text_at(json_array_get(command, 0), "", "{");
    if (name[0] == '{')
        return 0;
    places->interpreter = interpreter_search(name, getenv("PATH"));
    if (!places->interpreter)
        return error_say(err, -ENOENT, "the runtime needs %s, which %s", name,
                         strchr(name, '/') ? "its image lacks" : "is not on its image's PATH");
    json_array_set_new(command, 0, json_string("{interpreter}"));
    return 0;
}

/* A missing tool fails the step, and is no fault of the container's. */
static int serve_build(const json_t *given, struct agent_setup *setup, struct error *err)
{
    AUTO_FREE char *interpreter = NULL;
    if (toolbox_fill(given, setup->places.tools, &interpreter, err) < 0) {
        agent_report_failure(setup->control, err->message);
        return 0;
    }
    setup->places.interpreter = interpreter;
    return agent_run(setup, err);
}

/* What this allocates lasts as long as the agent does. */
static int serve(int gate, struct packet *launch, struct error *err)
{
    json_t *given;
    int r = pod_setup_read(&given, err);
    if (r < 0)
        return r;

    bool builds = json_bool_at(given, "builds", false);
    static struct agent_setup setup;
    setup = (struct agent_setup){
        .control = gate,
        .log = packet_take_fd(launch, LAUNCH_LOG),
        .listener = packet_take_fd(launch, LAUNCH_LISTENER),
        .private_folder = -1, /* The gate writes those files. */
        .keys = json_at(given, "keys"),
        .is_for_pool = !builds,
        .is_for_build = builds,
        .places.runtime = pod_path(POD_RUNTIME),
        .places.tools = builds ? pod_path(POD_BUILD_TOOLS) : NULL,
        .places.tmp = pod_path("/tmp"),
        .places.files = getenv(POD_VARIABLE_ROOT),
        .places.image_variables = image_variables(),
        .command = json_at(given, "command"),
        .env = json_at(given, "env"),
    };
    if (builds)
        return serve_build(given, &setup, err);
    r = find_interpreter(json_at(given, "command"), &setup.places, err);
    return r < 0 ? r : agent_run(&setup, err);
}

int pod_run(void)
{
    /* Both containers get SIGTERM at once, but calls run on until the gate closes our socket. */
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    sigprocmask(SIG_BLOCK, &terminate, NULL);
    agent_prepare_process();
    prctl(PR_SET_DUMPABLE, 0); /* The function is our own user. */

    AUTO_CLOSE int gate = await_gate(&terminate);
    if (gate < 0)
        return 0;
    greet(gate);
    AUTO_PACKET struct packet launch = {0};
    if (packet_receive(gate, KIB, &launch) < 0)
        return 0;

    struct error err;
    if (serve(gate, &launch, &err) == 0)
        return 0;
    agent_report_failure(gate, err.message);
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
