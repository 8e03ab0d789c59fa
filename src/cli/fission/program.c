/* `kaon fission`: its nouns, and the flags that all of them take. */
#include "cli/fission/noun.h"
#include "cli/output.h"

static int check_server(const struct arguments *arguments, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    const json_t *server = NULL;
    int r = errand_open(arguments, &errand, err);
    if (r == 0)
        r = session_server(errand.session, &server, err);
    if (r == 0)
        print("server: kaon %s", json_text_at(server, "version", ""));
    return r;
}

static int print_version(const struct arguments *arguments, struct error *err)
{
    print("client: kaon " KAON_VERSION);
    return arguments_switch(arguments, "client-only") ? 0 : check_server(arguments, err);
}

static const struct foreign_flag version_flags[] = {
    {{"client-only", .help = "Do not ask the server"}},
    {{0}},
};

static const struct foreign_command version = {
    .name = "version",
    .summary = "Show the versions of this program and of the server",
    .flags = {version_flags},
    .run = print_version,
};

static const struct foreign_command check = {
    .name = "check",
    .summary = "Check that the server answers",
    .run = check_server,
};

static const struct foreign_command canary = {
    .name = "canary",
    .aliases = "canary-config",
    .refusal = "move the weights with \"route update --function --weight\", or have it done for "
               "one function's revisions with \"kaon deploy --canary\"",
};

#define NAME_THE_SERVER "$KAON_DATA, or $KAON_URL and $KAON_TOKEN, name the server"

static const struct foreign_flag global_flags[] = {
    {{"namespace", "NAME", "The namespace ($FISSION_DEFAULT_NAMESPACE, or the login's)",
      .letter = 'n'},
     .aliases = "fnNamespace fns envNamespace envns pkgNamespace pkgns triggerNamespace triggerns"},
    {{"runtime-for", "NAME=RUNTIME", "The runtime for an environment or an image",
      .repeats = true}},
    {{"kafka-brokers", "HOST:PORT,...", "For Kafka triggers that name none ($KAON_KAFKA_BROKERS)"}},
    {{"verbosity", "N", "Changes nothing", .letter = 'v'}},
    {{"server"}, .refusal = NAME_THE_SERVER},
    {{"kube-context"}, .refusal = NAME_THE_SERVER},
    {{"all-namespaces", .letter = 'A'}, .refusal = "name one with --namespace"},
    {{0}},
};

const struct foreign_command fission_program = {
    .name = "fission",
    .summary = "Take Fission's commands",
    .flags = {global_flags},
    .commands = (const struct foreign_command *const[]){&environment_commands, &package_commands,
                                                        &function_commands, &route_commands,
                                                        &timer_commands, &queue_trigger_commands,
                                                        &watch_commands, &spec_commands, &check,
                                                        &version, &canary, NULL},
};
