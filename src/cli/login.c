/* `kaon login` and `kaon logout`. */
#include <signal.h>
#include <termios.h>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/data_folder.h"
#include "cli/logins.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/table.h"
#include "client/transport.h"
#include "model/route.h"

enum { LONGEST_TOKEN = 4096 };

static const struct flag login_flags[] = {
    {"name", "NAME", "What to keep it as (its host)"},
    {"ca-file", "FILE", "The authority behind a private certificate ($KAON_CA_FILE)"},
    {"namespace", "NAMESPACE", "Where commands work without -n (the token's)", .letter = 'n'},
    {0},
};

static void list_servers(json_t *logins, enum format format)
{
    static const char *const headings[] = {"NAME", "CURRENT", "URL", "NAMESPACE", NULL};

    AUTO_JSON json_t *list = json_pack("{s[]}", "items");
    const char *name, *current = json_text_at(logins, "current", NULL);
    json_t *server;
    json_object_foreach(json_at(logins, "servers"), name, server)
        json_array_append_new(json_at(list, "items"),
                              json_pack("{ss sb sO* sO*}", "name", name, "current",
                                        text_equal(name, current), "url", json_at(server, "url"),
                                        "namespace", json_at(server, "namespace")));
    if (format != FORMAT_TEXT) {
        print_value(list, format);
        return;
    }
    if (!json_array_size(json_at(list, "items"))) {
        note("No server is kept: add one with \"kaon login URL\".");
        return;
    }

    struct table table = {.headings = headings};
    size_t i;
    json_array_foreach(json_at(list, "items"), i, server) {
        table_add_text(&table, server, "name");
        table_add(&table, "%s", json_bool_at(server, "current", false) ? "*" : "");
        table_add_text(&table, server, "url");
        table_add_text(&table, server, "namespace");
    }
    table_print(&table);
}

/* A signal handler can be told nothing else. */
static struct termios usual_terminal;

static void restore_and_end(int number)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
    raise(number);
}

static bool hide_typing(void)
{
    if (tcgetattr(STDIN_FILENO, &usual_terminal) < 0)
        return false;
    struct sigaction action = {.sa_handler = restore_and_end, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);

    struct termios hidden = usual_terminal;
    hidden.c_lflag = (hidden.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    return tcsetattr(STDIN_FILENO, TCSANOW, &hidden) == 0;
}

/* Never from a flag, which would leave it in the shell's history and the list of processes. */
static int read_token(json_t *server, struct error *err)
{
    bool is_typed = hide_typing();
    if (is_typed)
        fputs("Token: ", stderr);
    char line[LONGEST_TOKEN];
    struct slice token = slice_of(fgets(line, sizeof line, stdin) ?: "");
    if (is_typed)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);

    token.length = strcspn(token.data, "\r\n");
    if (slice_starts_with(token, SLICE("\uFEFF")))
        token = slice_skip(token, strlen("\uFEFF"));
    token = slice_trim(token);
    if (!token.length)
        return usage_error(err, "give the token on standard input");
    json_object_set_new(server, "token", json_text(token));
    return 0;
}

static int describe_server(const struct arguments *arguments, json_t *server, struct error *err)
{
    json_object_set_new(server, "url", json_text(slice_of(arguments->words[0])));
    const char *ca = arguments_value(arguments, "ca-file", environment_value("KAON_CA_FILE"));
    AUTO_FREE char *path = ca ? realpath(ca, NULL) : NULL;
    if (ca && !path)
        return error_set(err, -errno, "find %s", ca);
    if (path)
        json_object_set_new(server, "caFile", json_text(slice_of(path)));
    return read_token(server, err);
}

/* The caller frees it. */
static char *choose_name(const struct arguments *arguments)
{
    if (arguments_has(arguments, "name"))
        return xstrdup(arguments_value(arguments, "name", ""));
    struct slice rest = slice_of(strstr(arguments->words[0], "://") + strlen("://"));
    struct slice host = route_host_split(slice_split(&rest, '/')).name;
    return xstrndup(host.data, host.length);
}

static int add_server(const struct arguments *arguments, json_t *logins, struct error *err)
{
    struct slice url = slice_of(arguments->words[0]);
    if (!slice_starts_with(url, SLICE("https://")) && !slice_starts_with(url, SLICE("http://")))
        return usage_error(err, "the URL must start with https:// or http://");
    AUTO_FREE char *name = choose_name(arguments);
    if (!*name || strchr(name, '/') || !text_is_utf8(slice_of(name)) ||
        text_equal(name, LOGIN_LOCAL))
        return usage_error(err, "a server cannot be kept as \"%s\": choose another --name", name);

    if (slice_starts_with(url, SLICE("http://")) && !transport_is_local(url.data))
        note_warning("over http://, anyone on the way can read the token");

    AUTO_JSON json_t *server = json_object();
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *identity = NULL;
    int r = describe_server(arguments, server, err);
    if (r == 0)
        r = session_open_remote(arguments, server, &session, err);
    if (r == 0)
        r = session_call(session, &(struct client_request){.path = "/v1/identity"}, NULL, &identity,
                         err);
    if (r != 0)
        return r;

    const char *scope = json_text_at(identity, "namespace", NULL);
    json_object_set_new(
        server, "namespace",
        json_string(arguments_value(arguments, "namespace", scope ?: DEFAULT_NAMESPACE)));
    json_object_set(json_at(logins, "servers"), name, server);
    json_object_set_new(logins, "current", json_string(name));
    r = logins_write(logins, err);
    if (r == 0)
        print("Logged in to %s as %s: %s in %s%s", name, json_text_at(identity, "name", ""),
              json_text_at(identity, "role", ""), scope ? "namespace " : "all namespaces",
              scope ?: "");
    return r;
}

static int switch_server(const struct arguments *arguments, json_t *logins, struct error *err)
{
    const char *name = arguments->words[0];
    if (arguments->flag_count)
        return usage_error(err, "flags go with a URL, such as https://kaon.example.com:8090");
    json_t *server = NULL;
    int r = text_equal(name, LOGIN_LOCAL) ? 0 : logins_find(logins, name, &server, err);
    if (r < 0)
        return r;
    json_object_set_new(logins, "current", json_string(name));
    r = logins_write(logins, err);
    if (r == 0)
        print("Commands now go to %s", json_text_at(server, "url", "the local server"));
    return r;
}

static void warn_if_overruled(void)
{
    static const char *const variables[] = {"KAON_URL", "KAON_SERVER", "KAON_DATA"};
    for (size_t i = 0; i < ARRAY_LEN(variables); i++)
        if (environment_value(variables[i]))
            note("$%s is set, and comes before the current login.", variables[i]);
}

static int log_in(const struct arguments *arguments, struct error *err)
{
    enum format format;
    AUTO_JSON json_t *logins = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = logins_read(&logins, err);
    if (r != 0)
        return r;
    if (!arguments->word_count) {
        list_servers(logins, format);
        return 0;
    }
    r = (strstr(arguments->words[0], "://") ? add_server : switch_server)(arguments, logins, err);
    if (r == 0)
        warn_if_overruled();
    return r;
}

const struct command login_command = {
    .name = "login",
    .operands = "[URL|SERVER]",
    .most_words = 1,
    .summary = "Keep a server and its token, or choose among those kept",
    .details =
        "With the API's URL, it reads a token from standard input, tries it, and sends later\n"
        "commands there. With a name it goes back to a kept server, or to \"" LOGIN_LOCAL
        "\".\nAlone, it lists them. --server chooses one for a single command.",
    .example = "kaon login https://kaon.example.com:8090 --name production",
    .flags = {login_flags, format_flags},
    .run = log_in,
};

static int log_out(const struct arguments *arguments, struct error *err)
{
    AUTO_JSON json_t *logins = NULL;
    int r = logins_read(&logins, err);
    if (r < 0)
        return r;
    const char *current = json_text_at(logins, "current", LOGIN_LOCAL);
    AUTO_FREE char *name = xstrdup(arguments_word(arguments, 0) ?: current);
    if (text_equal(name, LOGIN_LOCAL))
        return error_say(err, -ENOENT, "the local server needs no login: name a kept one");
    json_t *server;
    r = logins_find(logins, name, &server, err);
    if (r < 0)
        return r;

    if (text_equal(name, current))
        json_object_del(logins, "current");
    json_object_del(json_at(logins, "servers"), name);
    r = logins_write(logins, err);
    if (r == 0)
        print("Logged out of %s", name);
    return r;
}

const struct command logout_command = {
    .name = "logout",
    .operands = "[SERVER]",
    .most_words = 1,
    .summary = "Forget a kept server and its token",
    .details = "By default the current one. The token stays valid until \"kaon token revoke\".",
    .example = "kaon logout production",
    .run = log_out,
};
