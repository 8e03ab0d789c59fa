/* What a running server says of itself, and whether each of its roles answers. */
#include <sys/socket.h>

#include "base/net.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/data_folder.h"
#include "cli/doctor/checks.h"
#include "cli/outcome.h"
#include "model/canary.h"
#include "model/role.h"

enum { NAME_BYTES = 8 };

static const char look_at_output[] = "Read the server's output. A role that hangs can be killed: "
                                     "another takes its place";

static int ask(const struct checkup *checkup, const char *path, json_t **ret, struct error *err)
{
    struct client_request request = {.path = path, .timeout_ms = checkup->timeout_ms};
    return session_call(checkup->session, &request, NULL, ret, err);
}

/* False if nothing listens in the data folder. */
static bool find_local(struct checkup *checkup)
{
    AUTO_FREE char *address = xasprintf(NET_UNIX_PREFIX "%s/" DATA_API_SOCKET, checkup->data_dir);
    AUTO_CLOSE int connection = -1;
    struct error ignored;
    int r = net_connect(address, &connection, &ignored);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (r == 0 && getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
        checkup->supervisor = peer.pid;
    return r == 0 || r == -EAGAIN;
}

static void open_session(struct checkup *checkup)
{
    struct error err, folder_err;
    int r = session_open(checkup->arguments, &checkup->session, &err);
    checkup->is_remote = checkup->session && !checkup->session->data_dir;
    if (checkup->is_remote)
        return;
    if (data_folder_find(checkup->arguments, &checkup->data_dir, &folder_err) < 0) {
        checkup_add(checkup, LEVEL_ERROR, "Name one with --data", "%s", folder_err.message);
        return;
    }
    if (r < 0 && r != -ECONNREFUSED) {
        checkup_add(checkup, LEVEL_ERROR,
                    "Run this as the server's user, or set both $KAON_URL and $KAON_TOKEN", "%s",
                    err.message);
    } else if (!find_local(checkup)) {
        session_close(&checkup->session);
        checkup_add(checkup, LEVEL_NOTE, "Start one with \"kaon serve\"",
                    "none is running on the data folder %s", checkup->data_dir);
    } else if (r < 0) {
        checkup_add(checkup, LEVEL_ERROR, "Restart the server, which makes another",
                    "it is running, but its " DATA_ADMIN_TOKEN " is gone");
    }
}

static bool check_controller(struct checkup *checkup)
{
    AUTO_JSON json_t *server = NULL;
    struct error err;
    int r = ask(checkup, "/v1/server", &server, &err);
    if (r == -EACCES) {
        checkup_add(checkup, LEVEL_ERROR,
                    "Use a token that this server gave out, and has not revoked", "%s",
                    err.message);
        return false;
    }
    if (r < 0) {
        checkup_add(checkup, LEVEL_ERROR,
                    checkup->is_remote ? "Check the address, and that the server runs there"
                                       : look_at_output,
                    "the controller does not answer: %s", err.message);
        return false;
    }

    const char *version = json_text_at(server, "version", "?");
    checkup_add(checkup, LEVEL_OK, NULL, "kaon %s is serving on %s", version,
                json_text_at(server, "listen", "?"));
    if (!text_equal(version, KAON_VERSION))
        checkup_add(checkup, LEVEL_WARNING, "Upgrade the older one",
                    "the server is version %s, and this program " KAON_VERSION, version);
    const char *trouble = json_text_at(server, "storeTrouble", NULL);
    if (trouble)
        checkup_add(checkup, LEVEL_ERROR, "Bring the store back: nothing can change without it",
                    "the store does not answer: %s", trouble);
    return true;
}

struct probe {
    struct checkup *checkup;
    bool is_over;
};

static void on_probe_answered(const struct client_reply *reply, void *arg)
{
    struct probe *probe = arg;
    struct checkup *checkup = probe->checkup;
    if (text_equal(json_text_at(reply->headers, "kaon-error", NULL), "not-found"))
        checkup_add(checkup, LEVEL_OK, NULL, "a router answers");
    else if (reply->status == 403)
        checkup_add(checkup, LEVEL_NOTE, "Use a token that may invoke", "routers were not checked");
    else
        checkup_add(checkup, LEVEL_ERROR, look_at_output, "no router answers: %s",
                    reply->error.message);
    session_wake(checkup->session, &probe->is_over);
}

/* Only a router can say that there is no such function. */
static void check_router(struct checkup *checkup)
{
    AUTO_FREE char *random = random_hex(NAME_BYTES);
    AUTO_FREE char *name = xasprintf("doctor-%s", random);
    AUTO_FREE char *path = session_path(checkup->session, "functions", name, "/invoke");
    struct client_request request = {.path = path, .timeout_ms = checkup->timeout_ms};
    struct probe probe = {checkup};
    client_send(checkup->session->client, &request, on_probe_answered, &probe);
    session_wait(checkup->session, &probe.is_over);
}

static void add_each(struct checkup *checkup, enum level level, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        checkup_add(checkup, level, "Put that right where the server runs, then restart it", "%s",
                    json_text_at(json_array_get(texts, i), "", ""));
}

static void check_executor(struct checkup *checkup)
{
    struct error err;
    int r = ask(checkup, "/v1/node", &checkup->node, &err);
    if (r == -EACCES)
        checkup_add(checkup, LEVEL_NOTE, "Use a token for all namespaces",
                    "the executor was not checked");
    else if (r < 0)
        checkup_add(checkup, LEVEL_ERROR, look_at_output, "the executor does not answer: %s",
                    err.message);
    else
        checkup_add(checkup, LEVEL_OK, NULL, "the executor answers");
    add_each(checkup, LEVEL_ERROR, json_at(checkup->node, "problems"));
    add_each(checkup, LEVEL_WARNING, json_at(checkup->node, "notices"));
}

void check_server(struct checkup *checkup)
{
    open_session(checkup);
    if (!checkup->session || !check_controller(checkup))
        return;
    check_router(checkup);
    check_executor(checkup);

    struct error err;
    if (session_list_kind(checkup->session, KIND_FUNCTION, &checkup->functions, &err) < 0)
        checkup_add(checkup, LEVEL_ERROR, "\"kaon status\" may say more",
                    "functions cannot be listed: %s", err.message);
}

/* NULL if there is none. */
static const char *trouble_of(const struct checkup *checkup, const json_t *function)
{
    if (outcome_of(function) == OUTCOME_FAILED)
        return "its latest revision failed to build or load";
    if (canary_status_read(function).phase == CANARY_ROLLED_BACK)
        return "its canary was rolled back";
    const char *uid = json_text_at(function, "metadata.uid", "");
    return json_text_at(json_object_get(json_at(checkup->node, "functions"), uid), "problem", NULL);
}

void check_functions(struct checkup *checkup)
{
    size_t i, troubled = 0;
    const json_t *function;
    json_array_foreach(checkup->functions, i, function) {
        const char *trouble = trouble_of(checkup, function);
        if (!trouble)
            continue;
        troubled++;
        struct reference reference = reference_of(function);
        AUTO_FREE char *remedy =
            xasprintf("\"kaon status -n %s %s\" says why", reference.namespace, reference.name);
        checkup_add(checkup, LEVEL_WARNING, remedy, "%s: %s", reference.name, trouble);
    }
    if (checkup->functions && !troubled)
        checkup_add(checkup, LEVEL_OK, NULL, "%zu in namespace %s, and none is failing",
                    json_array_size(checkup->functions), checkup->session->namespace);
}
