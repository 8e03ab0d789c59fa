/* `kaon kubeless`: its nouns, and the flags that all of them take. */
#include "cli/kubeless/commands.h"
#include "cli/runtimes.h"
#include "compat/kubeless/kubeless.h"

static int show_runtimes(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *runtimes = NULL, *names = json_array();
    int r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = runtimes_fetch(session, session->namespace, &runtimes, err);
    if (r < 0)
        return r;

    const char *name;
    json_t *runtime;
    json_object_foreach(runtimes, name, runtime)
        if (runtime_check_style(runtime, KUBELESS, err) == 0)
            json_array_append_new(names, json_string(name));
    AUTO_FREE char *list = join(names, ", ");
    print("Supported Runtimes are: %s", list);
    return 0;
}

static int show_version(const struct arguments *arguments, struct error *err)
{
    return version_command.run(arguments, err);
}

static const struct foreign_command server_config_command = {
    .name = "get-server-config",
    .summary = "List the runtimes that run Kubeless's functions",
    .run = show_runtimes,
};

static const struct foreign_command show_version_command = {
    .name = "version",
    .summary = "Show this program's version",
    .run = show_version,
};

static const struct foreign_flag global_flags[] = {
    {{"namespace", "NAME", "The namespace", .letter = 'n'}},
    {{"runtime-for", "NAME=RUNTIME", "Run the Kubeless runtime NAME on this Runtime"}},
    {{0}},
};

const struct foreign_command kubeless_program = {
    .name = KUBELESS,
    .summary = "Take Kubeless's commands",
    .flags = {global_flags},
    .commands =
        (const struct foreign_command *const[]){
            &kubeless_function_command,
            &kubeless_trigger_command,
            &kubeless_topic_command,
            &kubeless_autoscale_command,
            &server_config_command,
            &show_version_command,
            NULL,
        },
};
