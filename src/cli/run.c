#include <stdio.h>

#include "base/net.h"
#include "cli/apply.h"
#include "cli/deploy.h"
#include "cli/function_flags.h"
#include "cli/log_reader.h"
#include "cli/serve.h"
#include "cli/throwaway.h"
#include "cli/watch.h"

#define ANY_PORT "127.0.0.1:0"

/* Another server, perhaps the user's real one, may well have the usual port. */
static const char *choose_address(const struct arguments *arguments)
{
    const char *named = arguments_value(arguments, "listen", NULL);
    if (named)
        return named;
    AUTO_CLOSE int probe = -1;
    struct error taken;
    return net_listen(DEFAULT_LISTEN, &probe, &taken) == 0 ? DEFAULT_LISTEN : ANY_PORT;
}

static int start_server(const struct arguments *arguments, struct throwaway *ret, struct error *err)
{
    const char *flags[9] = {"--api", ANY_PORT, "--listen", choose_address(arguments)};
    const char **next = flags + 4;
    if (arguments_has(arguments, "settings")) {
        *next++ = "--settings";
        *next++ = arguments_value(arguments, "settings", NULL);
    }
    if (arguments_has(arguments, "isolation")) {
        *next++ = "--isolation";
        *next++ = arguments_value(arguments, "isolation", NULL);
    }
    return throwaway_start(flags, EXIT_SUCCESS, ret, err);
}

static int deploy_once(struct session *session, const struct deployment *deployment,
                       struct error *err)
{
    int r = deploy(session, deployment, NULL, err);
    if (r < 0)
        return r;
    note("Ctrl-C stops.");
    struct log_query query = {session_refer(session, KIND_FUNCTION, deployment->name),
                              .follow = true};
    AUTO_LOG_READER struct log_reader *logs = log_reader_start(session, &query);
    return log_reader_wait(logs, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    setvbuf(stdout, NULL, _IOLBF, 0); /* It ends by a signal, with no chance to flush. */
    const char *path = arguments->word_count > 0 ? arguments->words[0] : ".";
    AUTO_FREE char *name = NULL;
    CLEANUP(throwaway_stop) struct throwaway server = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = deploy_name(arguments, path, &name, err);
    if (r == 0)
        r = start_server(arguments, &server, err);
    if (r == 0)
        r = session_open_local(arguments, server.data_dir, &session, err);
    if (r == 0 && arguments_has(arguments, "file"))
        r = apply(session, arguments, err);
    if (r < 0)
        return r;

    struct deployment deployment = {
        .arguments = arguments,
        .path = path,
        .name = name,
        .route = arguments_value(arguments, "route", "/"),
        .wait = true,
    };
    if (arguments_has(arguments, "watch"))
        return watch_and_deploy(session, &deployment, err);
    return deploy_once(session, &deployment, err);
}

static const struct flag run_flags[] = {
    {"watch", .help = "Deploy again whenever a file changes", .letter = 'w'},
    {"name", "NAME", "The function's name (PATH's base name)"},
    {"route", "/PATH", "Serve it at this path and below (/)"},
    {"file", "FILE_OR_DIR", "Apply these manifests first, for secrets and configs", .letter = 'f',
     .repeats = true},
    {0},
};

const struct command run_command = {
    .name = "run",
    .operands = "[PATH]",
    .most_words = 1,
    .summary = "Try one function on a throwaway server",
    .details =
        "PATH is the present folder by default. Prints the URL and then the function's log.\n"
        "If the usual port is taken, it picks another. Nothing is left behind when it ends.",
    .example = "kaon run hello.py --watch",
    .flags = {run_flags, server_flags, function_flags, namespace_flags},
    .run = run,
};
