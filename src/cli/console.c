/* `kaon console`. */
#include <unistd.h>

#include "base/net.h"
#include "base/text.h"
#include "cli/absence.h"
#include "cli/browser.h"
#include "cli/output.h"
#include "cli/session.h"
#include "http/percent.h"

/* Where a browser finds the console. */
struct site {
    char *origin;
    char *local_port; /* NULL unless the origin is this machine's loopback */
};

static void site_release(struct site *site)
{
    free(site->origin);
    free(site->local_port);
}

static bool is_loopback_or_all(struct slice host)
{
    static const char *const hosts[] = {"127.0.0.1", "0.0.0.0", "[::]", ""};
    for (size_t i = 0; i < ARRAY_LEN(hosts); i++)
        if (slice_equal(host, slice_of(hosts[i])))
            return true;
    return false;
}

/* For a server that we reach by a Unix socket, which a browser cannot. */
static int locate_local(struct session *session, struct site *ret, struct error *err)
{
    const json_t *server;
    int r = session_server(session, &server, err);
    if (r < 0)
        return r;
    const char *listen = json_text_at(server, "api.listen", "");
    const char *colon = strrchr(listen, ':');
    if (!colon)
        return error_say(err, -ENOTSUP,
                         "the server's API has no port that a browser could reach: start it with "
                         "\"kaon serve --api 127.0.0.1:8090\"");

    const char *scheme = json_text_at(server, "api.scheme", "http");
    if (is_loopback_or_all((struct slice){listen, (size_t)(colon - listen)})) {
        /* A certificate is likelier to have the name than the number. */
        const char *host = text_equal(scheme, "https") ? "localhost" : "127.0.0.1";
        *ret = (struct site){xasprintf("%s://%s%s", scheme, host, colon), xstrdup(colon + 1)};
    } else {
        *ret = (struct site){xasprintf("%s://%s", scheme, listen)};
    }
    return 0;
}

static int locate(struct session *session, struct site *ret, struct error *err)
{
    const char *url = session->url;
    if (!url || slice_starts_with(slice_of(url), SLICE(NET_UNIX_PREFIX)))
        return locate_local(session, ret, err);

    struct slice address = slice_of(url);
    while (address.length && address.data[address.length - 1] == '/')
        address.length--;
    const char *scheme = strstr(url, "://") ? "" : "http://";
    *ret = (struct site){xasprintf("%s%.*s", scheme, SLICE_ARGS(address))};
    return 0;
}

static int discard(struct slice bytes, void *arg)
{
    (void)bytes, (void)arg;
    return 0;
}

static int require_console(struct session *session, struct error *err)
{
    struct client_request request = {.path = "/", .on_data = discard};
    return session_call(session, &request, NULL, NULL, err);
}

static int fetch_link(struct session *session, const char *origin, const char *function, char **ret,
                      struct error *err)
{
    AUTO_JSON json_t *answer = NULL;
    struct client_request request = {.method = "POST", .path = "/v1/tickets"};
    int r = session_call(session, &request, NULL, &answer, err);
    if (r < 0)
        return r;

    /* A browser sends nothing after the "#" anywhere, so no log has the ticket. */
    struct buffer link = {0};
    buffer_printf(&link, "%s/#ticket=", origin);
    percent_encode(slice_of(json_text_at(answer, "ticket", "")), &link);
    if (function) {
        AUTO_FREE char *page = xasprintf("/functions/%s/%s", session->namespace, function);
        buffer_append(&link, SLICE("&next="));
        percent_encode(slice_of(page), &link);
    }
    *ret = buffer_take(&link);
    return 0;
}

static void explain_forwarding(const char *port)
{
    char host[256] = "HOST";
    gethostname(host, sizeof host - 1);
    note("\nFrom another machine, forward the port first:\n  ssh -N -L %s:127.0.0.1:%s %s", port,
         port, host);
}

static int open_console(const struct arguments *arguments, struct error *err)
{
    const char *function = arguments_word(arguments, 0);
    AUTO_SESSION struct session *session = NULL;
    int r = (function ? session_open_named : session_open)(arguments, &session, err);
    if (r != 0)
        return r;

    CLEANUP(site_release) struct site site = {0};
    AUTO_JSON json_t *found = NULL;
    AUTO_FREE char *link = NULL;
    r = require_console(session, err);
    if (r == 0 && function)
        r = absence_get(session, session_refer(session, KIND_FUNCTION, function), &found, err);
    if (r == 0)
        r = locate(session, &site, err);
    if (r == 0)
        r = fetch_link(session, site.origin, function, &link, err);
    if (r != 0)
        return r;

    bool is_open = !arguments_has(arguments, "no-open") && browser_open(link);
    note("%s. It signs in once, within two minutes:",
         is_open ? "Opening this link in your browser" : "Open this link in a browser");
    print("%s", link);
    if (!is_open && site.local_port && getenv("SSH_CONNECTION"))
        explain_forwarding(site.local_port);
    return 0;
}

const struct command console_command = {
    .name = "console",
    .operands = "[FUNCTION]",
    .most_words = 1,
    .summary = "Open the web console, signed in",
    .details =
        "It prints a link that signs one browser in, for 12 hours and with the rights of your\n"
        "token, and opens it with $BROWSER or xdg-open. Over ssh it says how to forward the port.",
    .example = "kaon console hello",
    .flags = {(const struct flag[]){
                  {"no-open", .help = "Only print the link"},
                  {0},
              },
              session_flags},
    .run = open_console,
};
